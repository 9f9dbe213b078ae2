"""Tests whether the compiler kept what a kernel computes, and names the pass that did not."""
