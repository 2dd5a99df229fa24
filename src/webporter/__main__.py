import sys

from webporter.cli import main

sys.exit(main())
