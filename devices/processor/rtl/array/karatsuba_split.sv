// Puts a coordinate into the form that a product in Fp2 takes. In G2 it takes the real and the imaginary part on
// consecutive cycles, and follows them with their sum. Either way its output starts three cycles after its input.
module karatsuba_split import fp_pkg::*; (
  input  logic   clk_i, rst_ni,
  input  logic   in_g2_i, split_i,
  input  lanes_t modulus_i,
  input  logic   valid_i,
  input  lanes_t value_i,
  output logic   valid_o,
  output lanes_t value_o
);
  logic [2:1] age_q, adding_q;
  logic has_both;
  lanes_t later_q, earlier_q, sum;

  assign has_both = in_g2_i && &age_q;

  mod_adder u_sum (
    .clk_i, .split_i, .enable_i({adding_q[1], has_both}), .modulus_i, .a_i(earlier_q), .b_i(later_q), .result_o(sum)
  );

  always_ff @(posedge clk_i) begin
    age_q    <= rst_ni ? {age_q[1], valid_i} : '0;
    adding_q <= rst_ni ? {adding_q[1], has_both} : '0;
    valid_o  <= rst_ni && (age_q[2] || adding_q[2]);

    if (adding_q[2]) value_o <= sum;
    else if (age_q[2]) value_o <= earlier_q;
    if (age_q[1]) earlier_q <= later_q;
    if (valid_i) later_q <= value_i;
  end
endmodule
