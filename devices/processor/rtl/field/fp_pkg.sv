// Field elements, and the multiplier's shape. Every element between modules is fully reduced.
package fp_pkg;
  typedef logic [383:0] fp_t;  // of a base field, or a narrower one with zeros above
  typedef logic [255:0] fr_t;  // of a scalar field
  typedef logic [511:0] lanes_t;  // one element with zeros above, or two of 256 bits

  // Projective. In G2 a point takes two cycles: the real parts, then the imaginary ones.
  typedef struct packed {fp_t z, y, x;} point_t;

  // A limb times half a word fits a DSP block of 26 by 17 bits.
  localparam int LimbBits = 26;
  localparam int WordBits = 32;
  localparam int TileBits = 128;

  // The digits of the multiplier's first operand, from the lowest. They end on the edges of the 128-bit tiles, so
  // that the first three make R = 2^256 and eight of the nine tiles can form two such lanes.
  localparam int Digits = 4;

  function automatic int digit_bits(int digit);
    return digit == 0 ? 52 : digit == 1 ? 76 : digit < Digits ? TileBits : 0;
  endfunction

  function automatic int row_words(int bits);
    return (bits + 2 * WordBits - 1) / WordBits;
  endfunction

  function automatic int tile_row_bits(int bits);
    return row_words(bits) * TileBits;
  endfunction

  // A narrow digit's rows are so short that the stage which multiplies by its quotient has time to sum that first.
  function automatic int quotient_stages(int bits);
    return bits < TileBits ? 1 : 2;
  endfunction

  // The lowest bit of a digit.
  function automatic int digit_offset(int digit);
    digit_offset = 0;
    for (int i = 0; i < digit; i++) digit_offset += digit_bits(i);
  endfunction

  // The stages before the step that removes a digit.
  function automatic int step_start(int digit);
    step_start = 2;
    for (int i = 0; i < digit; i++) step_start += quotient_stages(digit_bits(i)) + 2;
  endfunction

  // The stages before the product by a digit, which ends just in time for the step before to add it.
  function automatic int product_start(int digit);
    return digit == 0 ? 0 : step_start(digit) - 3;
  endfunction

  localparam int MulLatency = step_start(Digits) + 1;

  // With p < 2^383 a sum fits, and the top bit of a difference is its sign.
  function automatic fp_t fp_add(fp_t a, fp_t b, fp_t p);
    fp_t sum = a + b;
    fp_t less = sum - p;
    return less[383] ? sum : less;
  endfunction

  function automatic fp_t fp_sub(fp_t a, fp_t b, fp_t p);
    fp_t difference = a - b;
    return difference[383] ? difference + p : difference;
  endfunction

  // Likewise, with p < 2^255.
  function automatic fr_t fr_add(fr_t a, fr_t b, fr_t p);
    fr_t sum = a + b;
    fr_t less = sum - p;
    return less[255] ? sum : less;
  endfunction

  function automatic fr_t fr_sub(fr_t a, fr_t b, fr_t p);
    fr_t difference = a - b;
    return difference[255] ? difference + p : difference;
  endfunction
endpackage
