"""`python -m tilescope`"""

import sys

from tilescope.cli import main

sys.exit(main())
