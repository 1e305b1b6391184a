// Offers a term's point, or its negative, to one bucket for each of its digits that is not zero.
//
// With two lanes, the windows are dealt to them in turn. Each has its own queue of terms, so that a collision in one
// lane seldom holds up the other.
module digit_splitter import fp_pkg::*, isa_pkg::*, array_pkg::*, msm_pkg::*; #(
  parameter bit Lane = 1'b0
) (
  input  logic    clk_i, rst_ni,
  input  logic    split_i,
  input  fp_t     modulus_i,
  output logic    idle_o,

  // A term's point comes first, and its digits when they have been found.
  input  logic    point_valid_i,
  input  fp_t [1:0] x_i, y_i,
  output logic    has_room_o,
  input  logic    digits_valid_i,
  input  digits_t digits_i,

  output logic    valid_o,
  output bucket_t bucket_o,
  input  logic    imaginary_i,  // which part of the point to show
  output fp_t     x_o, y_o,
  input  logic    ready_i
);
  // Lane 1 only ever has narrow points.
  localparam int Bits = Lane ? $bits(fr_t) : $bits(fp_t);
  typedef logic [Bits-1:0] coordinate_t;
  typedef logic [WindowsPerPass-1:0] windows_t;
  localparam windows_t Odd = {WindowsPerPass / 2{2'b10}};

  logic has_digits, has_no_points, loads, unused_has_point, unused_room, unused_no_digits;
  coordinate_t [1:0] next_x, next_y;
  digits_t next_digits, digits_q;

  fifo #(.Width(4 * Bits), .LogDepth(5)) u_points (
    .clk_i, .rst_ni, .push_i(point_valid_i), .pop_i(loads),
    .data_i({Bits'(x_i[1]), Bits'(x_i[0]), Bits'(y_i[1]), Bits'(y_i[0])}), .head_o({next_x, next_y}),
    .valid_o(unused_has_point), .room_o(has_room_o), .empty_o(has_no_points)
  );
  fifo #(.Width($bits(digits_t)), .LogDepth(5)) u_digits (
    .clk_i, .rst_ni, .push_i(digits_valid_i), .pop_i(loads), .data_i(digits_i), .head_o(next_digits),
    .valid_o(has_digits), .room_o(unused_room), .empty_o(unused_no_digits)
  );

  windows_t own, pending_q, rest;
  logic [$clog2(WindowsPerPass)-1:0] window;

  always_comb begin
    window = '0;
    rest   = '0;
    for (int i = WindowsPerPass - 1; i >= 0; i--) begin
      if (pending_q[i]) begin
        window = $bits(window)'(i);
        rest   = pending_q & windows_t'('1) << i + 1;
      end
    end
  end

  assign own     = Lane ? Odd : split_i ? ~Odd : '1;
  assign valid_o = pending_q != '0;
  assign loads   = has_digits && (!valid_o || (ready_i && rest == '0));
  assign idle_o  = has_no_points && !valid_o;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) pending_q <= '0;
    else if (loads) pending_q <= next_digits.is_nonzero & own;
    else if (ready_i) pending_q <= rest;
    if (loads) digits_q <= next_digits;
  end

  coordinate_t [1:0] x_q, y_q, minus_y;

  always_ff @(posedge clk_i) begin
    if (loads) begin
      x_q <= next_x;
      y_q <= next_y;
    end
  end

  for (genvar i = 0; i < 2; i++) begin : gen_part
    wide_adder #(.Bits(Bits), .Subtracts(1'b1)) u_negate (
      .clk_i, .enable_i(loads), .split_i(1'b0), .a_i(Bits'(modulus_i)), .b_i(next_y[i]), .sum_o(minus_y[i])
    );
  end

  logic negates, unused_bits;

  assign negates     = digits_q.is_negative[window] && !digits_q.y_is_zero[imaginary_i];
  assign bucket_o    = digits_q.bucket[window];
  assign x_o         = fp_t'(x_q[imaginary_i]);
  assign y_o         = negates ? fp_t'(minus_y[imaginary_i]) : fp_t'(y_q[imaginary_i]);
  assign unused_bits = ^{digits_q.is_nonzero, modulus_i};
endmodule
