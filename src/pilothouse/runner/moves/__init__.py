"""One machine's end of a move: packing a parcel, or making a branch of one."""
