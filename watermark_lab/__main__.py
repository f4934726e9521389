"""`python -m watermark_lab [overrides] [-m]`"""

from watermark_lab.suite.app import main

if __name__ == "__main__":
    main()
