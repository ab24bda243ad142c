"""Outside agents' model calls, in their own protocols and metered as the loop's are. Start at `relay`."""
