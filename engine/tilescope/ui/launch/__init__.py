"""Holds the script that `tilescope serve` runs, away from `pages`, which Streamlit would take for its own."""
