//! Open circuits, and proving, verifying and computing with them, for proverd.
