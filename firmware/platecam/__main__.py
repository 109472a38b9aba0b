"""`python -m platecam`."""

import sys

from platecam.commands._main import main

sys.exit(main())
