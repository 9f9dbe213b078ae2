"""What `tilescope serve` has Streamlit run."""

from tilescope.ui.app import main

main()
