#!/usr/bin/env python
from company.cli import main

if __name__ == "__main__":
    main()
