// The point adder as two, with split_i, for coordinates of 256 bits. Otherwise only lane 0 may be used. Each lane has
// the timing of point_adder, and in G2 they must start in the same one of the four cycles.
module adder_lanes import fp_pkg::*, lanes_pkg::*, isa_pkg::*, array_pkg::*; (
  input  logic           clk_i, rst_ni,
  input  logic           split_i, in_g2_i,
  input  fp_t            modulus_i,
  input  logic           is_five_i,
  input  logic [3:2]     small_b3_i,
  input  fp_t [2:0]      twist_i,

  input  logic [1:0]     valid_i,
  input  point_pair_t    left_i, right_i,
  output logic [1:0]     valid_o,
  output point_pair_t    sum_o,

  output logic [Pes-1:0] pe_valid_o,
  output lanes_per_pe_t  pe_a_o, pe_b_o,
  input  logic [Pes-1:0] pe_valid_i,
  input  lanes_per_pe_t  pe_product_i
);
  // A lane with no work gets zeros, since what it had might be out of range.
  function automatic lanes_t side_by_side(fr_t upper, fp_t lower);
    return split_i ? {valid_i[1] ? upper : fr_t'(0), valid_i[0] ? lower[255:0] : fr_t'(0)} : lanes_t'(lower);
  endfunction

  logic added;
  logic [1:0] used;
  lanes_t modulus_q;
  lanes_t [2:0] twist_q;
  lanes_point_t left, right, sum;

  for (genvar i = 0; i < 3; i++) begin : gen_coordinate
    logic unused_zeros;

    always_ff @(posedge clk_i) if (valid_i != '0) twist_q[i] <= in_each_lane(twist_i[i], split_i);

    assign unused_zeros         = ^{left_i[1][384*i+256+:128], right_i[1][384*i+256+:128]};
    assign left[512*i+:512]     = side_by_side(left_i[1][384*i+:256], left_i[0][384*i+:384]);
    assign right[512*i+:512]    = side_by_side(right_i[1][384*i+:256], right_i[0][384*i+:384]);
    assign sum_o[0][384*i+:384] = split_i ? fp_t'(sum[512*i+:256]) : sum[512*i+:384];
    assign sum_o[1][384*i+:384] = fp_t'(sum[512*i+256+:256]);
  end

  always_ff @(posedge clk_i) if (valid_i != '0) modulus_q <= in_each_lane(modulus_i, split_i);

  point_adder u_adder (
    .clk_i, .rst_ni, .in_g2_i, .split_i, .modulus_i(modulus_q), .is_five_i, .small_b3_i,
    .twist_i(twist_q), .valid_i(valid_i != '0), .left_i(left), .right_i(right), .valid_o(added), .sum_o(sum),
    .pe_valid_o, .pe_a_o, .pe_b_o, .pe_valid_i, .pe_product_i
  );
  escort #(.Width(2), .LogDepth(7)) u_used (
    .clk_i, .rst_ni, .enter_i(valid_i != '0), .leave_i(added), .data_i(valid_i), .data_o(used)
  );

  assign valid_o = added ? used : '0;
endmodule
