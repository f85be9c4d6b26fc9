"""`python -m crfdm` is the `crfdm` command."""

import sys

from crfdm.cli.main import main

sys.exit(main())
