"""Tables, DOT and pictures. Nothing here knows Streamlit."""
