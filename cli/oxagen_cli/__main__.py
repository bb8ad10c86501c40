import sys

from oxagen_cli.main import main

sys.exit(main())
