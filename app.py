"""`streamlit run app.py`"""

from tilescope.ui.app import main

main()
