import sys

from recmetrics_spark.cli import main

sys.exit(main())
