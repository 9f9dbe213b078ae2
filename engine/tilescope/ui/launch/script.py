from tilescope.ui.app import main

main()
