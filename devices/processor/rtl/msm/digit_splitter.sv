// Offers a term's point, or its negative, to one bucket for each of the pass's digits that is not zero.
//
// A digit of c bits is Booth's: its bits, plus the bit below them, minus 2^c if its top bit is set. So it lies in
// [-2^(c-1), 2^(c-1)] and needs no carry from other passes. Its magnitude picks one of the window's 2^(c-1) buckets,
// with the largest in the place of zero.
//
// With two lanes, the windows are dealt to them in turn.
module digit_splitter import fp_pkg::*, isa_pkg::*, array_pkg::*, msm_pkg::*; #(
  parameter bit Lane = 1'b0
) (
  input  logic       clk_i, rst_ni,
  input  logic       split_i,
  input  fp_t        modulus_i, one_i,
  input  logic [3:0] window_bits_i, windows_i,
  input  logic [7:0] lowest_bit_i,

  input  logic       valid_i,
  input  fr_t        scalar_i,
  input  fp_t        x_i[2], y_i[2],
  output logic       ready_o,

  output logic       valid_o,
  output bucket_t    bucket_o,
  input  logic       imaginary_i,  // which part of the point to show
  output point_t     point_o,
  input  logic       ready_i
);
  typedef logic [MaxWindowBits-1:0] digit_t;
  typedef logic [WindowsPerPass-1:0] windows_t;

  windows_t pending_q, rest, negative_q;
  digit_t magnitude_q[WindowsPerPass], largest;
  logic [$clog2(WindowsPerPass)-1:0] window;
  logic load;

  assign largest = digit_t'(1) << (window_bits_i - 4'd1);
  assign rest    = pending_q & (pending_q - 1'b1);
  assign valid_o = pending_q != '0;
  assign ready_o = !valid_o || (ready_i && rest == '0);
  assign load    = valid_i && ready_o;

  always_comb begin
    window = '0;
    for (int i = WindowsPerPass - 1; i >= 0; i--) if (pending_q[i]) window = $bits(window)'(i);
  end

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      pending_q <= '0;
    end else if (load) begin
      automatic logic [WindowsPerPass*MaxWindowBits:0] bits = $bits(bits)'({scalar_i, 1'b0} >> lowest_bit_i);
      automatic logic is_infinity = (x_i[0] | x_i[1] | y_i[0] | y_i[1]) == '0;

      for (int i = 0; i < WindowsPerPass; i++) begin
        automatic logic [MaxWindowBits:0] field = $bits(field)'(bits >> (7'(i) * 7'(window_bits_i)));
        automatic logic negative = field[window_bits_i];
        automatic logic [MaxWindowBits:0] absolute = negative ? ~field : field;
        automatic digit_t magnitude = (absolute[MaxWindowBits:1] & (largest - 1'b1)) + digit_t'(absolute[0]);

        magnitude_q[i] <= magnitude;
        negative_q[i]  <= negative;
        pending_q[i]   <= magnitude != '0 && 4'(i) < windows_i && (split_i && i[0]) == Lane && !is_infinity;
      end
    end else if (valid_o && ready_i) begin
      pending_q <= rest;
    end
  end

  fp_t x[2], y[2];

  for (genvar i = 0; i < 2; i++) begin : gen_part
    fp_t x_q, y_q, minus_y_q;

    always_ff @(posedge clk_i) begin
      if (load) begin
        x_q       <= x_i[i];
        y_q       <= y_i[i];
        minus_y_q <= y_i[i] == '0 ? '0 : modulus_i - y_i[i];
      end
    end
    assign x[i] = x_q;
    assign y[i] = negative_q[window] ? minus_y_q : y_q;
  end

  assign bucket_o = bucket_t'(window) >> split_i << (window_bits_i - 4'd1) | (magnitude_q[window] & (largest - 1'b1));
  assign point_o  = '{x: x[imaginary_i], y: y[imaginary_i], z: imaginary_i ? '0 : one_i};
endmodule
