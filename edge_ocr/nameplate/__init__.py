"""Lines and barcodes in, typed fields out. `fields.read_nameplate` is the way in."""
