"""Lesson files, their pictures and questions, and the glossary. No Streamlit."""
