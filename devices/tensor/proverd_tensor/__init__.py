"""A proverd device for tensor accelerators. It is a program; its Python interface is not stable."""
