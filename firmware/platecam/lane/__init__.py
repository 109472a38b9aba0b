"""Which vehicles are here, which plate is whose, which way each came, and who is first in line. It knows no list."""
