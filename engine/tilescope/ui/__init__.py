"""The Streamlit app. It presents what the layers below work out."""
