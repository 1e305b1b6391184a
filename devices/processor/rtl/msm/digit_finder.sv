// A term's digits in the windows of a pass, three cycles later. A point at infinity has none. It never stalls.
//
// A digit of c bits is Booth's: its bits, plus the bit below them, minus 2^c if its top bit is set. So it lies in
// [-2^(c-1), 2^(c-1)] and needs no carry from other passes. Its magnitude picks one of the window's 2^(c-1) buckets,
// with the largest in the place of zero.
module digit_finder import fp_pkg::*, isa_pkg::*, array_pkg::*, msm_pkg::*; (
  input  logic       clk_i, rst_ni,
  input  logic       split_i,
  input  logic [3:0] window_bits_i, windows_i,
  input  logic [7:0] lowest_bit_i,

  input  logic       valid_i,
  input  fr_t        scalar_i,
  input  fp_t [1:0]  x_i, y_i,

  output logic       valid_o,
  output digits_t    digits_o,
  output logic       idle_o
);
  typedef logic [MaxWindowBits-1:0] digit_t;

  logic [3:1] age_q;
  logic [WindowsPerPass*MaxWindowBits:0] bits_q;
  logic [1:0] x_is_zero_q, y_is_zero_q, later_y_is_zero_q;
  logic is_finite_q;
  logic [WindowsPerPass-1:0] is_negative_q;
  digit_t [WindowsPerPass-1:0] absolute_q;  // twice the magnitude, or one less
  bucket_t in_window_q;

  assign valid_o = age_q[3];
  assign idle_o  = age_q == '0;

  always_ff @(posedge clk_i) age_q <= rst_ni ? {age_q[2:1], valid_i} : '0;

  always_ff @(posedge clk_i) begin
    if (valid_i) begin
      bits_q      <= $bits(bits_q)'({scalar_i, 1'b0} >> lowest_bit_i);
      x_is_zero_q <= {x_i[1] == '0, x_i[0] == '0};
      y_is_zero_q <= {y_i[1] == '0, y_i[0] == '0};
    end
  end

  always_ff @(posedge clk_i) begin
    if (age_q[1]) begin
      is_finite_q       <= !(&x_is_zero_q && &y_is_zero_q);
      later_y_is_zero_q <= y_is_zero_q;
      in_window_q       <= ~(bucket_t'('1) << (window_bits_i - 4'd1));
      for (int width = 2; width <= MaxWindowBits; width++) begin
        if (window_bits_i == 4'(width)) begin
          for (int i = 0; i < WindowsPerPass; i++) begin
            automatic logic is_negative = bits_q[(i+1)*width];
            automatic digit_t field = digit_t'(bits_q >> i * width);

            is_negative_q[i] <= is_negative;
            absolute_q[i]    <= (is_negative ? ~field : field) & ~(digit_t'('1) << width);
          end
        end
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (age_q[2]) begin
      digits_o.is_negative <= is_negative_q;
      digits_o.y_is_zero   <= later_y_is_zero_q;
      for (int i = 0; i < WindowsPerPass; i++) begin
        automatic bucket_t magnitude = bucket_t'(absolute_q[i] >> 1) + bucket_t'(absolute_q[i][0]);

        digits_o.is_nonzero[i] <= is_finite_q && absolute_q[i] != '0 && 4'(i) < windows_i;
        digits_o.bucket[i]     <= bucket_t'(i) >> split_i << (window_bits_i - 4'd1) | (magnitude & in_window_q);
      end
    end
  end
endmodule
