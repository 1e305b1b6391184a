// The shapes of the numbers inside the multiplier.
package multiplier_pkg;
  import fp_pkg::*;

  // A wide element has three digits, and each lane has two.
  localparam int DigitBits = 128;
  localparam int DigitWords = DigitBits / WordBits;
  typedef logic [DigitBits-1:0] digit_t;

  // A product stays in columns for as long as it can. Column c has the weight 2^(32 c), and columns are added and
  // subtracted with no carry between them.
  typedef logic [39:0] column_t;
  // Between modules a column is padded, since the simulator is slow at fields that straddle its words.
  typedef logic [63:0] padded_column_t;

  // A product of two digits.
  localparam int TileColumns = 2 * DigitWords;
  typedef padded_column_t [TileColumns-1:0] tile_t;

  // A digit, or a sum of two with no carry from the lower half to the upper.
  localparam int HalfBits = DigitBits / 2;
  typedef logic [HalfBits:0] half_t;
  typedef half_t [1:0] halves_t;

  // The cycles of limb_array, and of the multiplier's three parts.
  localparam int ArrayLatency = 3;
  localparam int ProductLatency = ArrayLatency + 5;
  localparam int QuotientLatency = ArrayLatency + 3;
  localparam int ReductionLatency = ArrayLatency + 3;
endpackage
