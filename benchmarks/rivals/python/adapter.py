"""Serves one of the stores to Tenter. Usage: adapter.py FAULT"""

import sys

import tenter
from faults import STORES

if __name__ == "__main__":
    store = STORES[sys.argv[1]]
    store.conflict = tenter.Conflict
    tenter.serve("store", store)
