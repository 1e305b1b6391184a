// Field elements. Every element between modules is fully reduced.
package fp_pkg;
  typedef logic [383:0] fp_t;  // of a base field, or a narrower one with zeros above
  typedef logic [255:0] fr_t;  // of a scalar field
  typedef logic [511:0] lanes_t;  // one element with zeros above, or two of 256 bits

  // Projective. In G2 a point takes two cycles: the real parts, then the imaginary ones.
  typedef struct packed {fp_t z, y, x;} point_t;

  // A carry crosses one word in about half a cycle.
  localparam int WordBits = 32;
  typedef logic [WordBits-1:0] word_t;

  // The cycles of fp_mul and of mod_adder.
  localparam int MulLatency = 21;
  localparam int AddLatency = 2;
endpackage
