"""Drives the viewers in Chromium."""
