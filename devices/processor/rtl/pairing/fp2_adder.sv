// Every operation but multiplying and dividing. Answers AdderLatency cycles later, never stalls.
module fp2_adder import fp_pkg::*, isa_pkg::*, pairing_pkg::*; (
  input  logic       clk_i, rst_ni,
  input  fp_t        modulus_i,
  input  logic       valid_i,
  input  operation_e operation_i,
  input  fp2_t       a_i, b_i,
  output logic       valid_o,
  output fp2_t       result_o
);
  if (1 + AddLatency != AdderLatency) begin : gen_check
    $error("the compiler schedules for another latency");
  end

  // All but an addition are the difference of two operands, which are chosen first.
  logic [AdderLatency:1] adding_q, subtracting_q;
  fp2_t left_q, right_q, sum, difference;

  always_ff @(posedge clk_i) begin
    adding_q      <= rst_ni ? {adding_q[AdderLatency-1:1], valid_i && operation_i == OperationAdd} : '0;
    subtracting_q <= rst_ni ? {subtracting_q[AdderLatency-1:1], valid_i && operation_i != OperationAdd} : '0;

    if (valid_i) begin
      automatic fp2_t left = '0, right = '0;

      unique case (operation_i)
        OperationAdd, OperationSubtract: {left, right} = {a_i, b_i};
        OperationNegate:                 right = a_i;
        OperationConjugate:              {left.re, right.im} = {a_i.re, a_i.im};
        OperationRotate:                 {left.im, right.re} = {a_i.re, a_i.im};
        default:                         left = a_i;
      endcase
      left_q  <= left;
      right_q <= right;
    end
  end

  for (genvar i = 0; i < 2; i++) begin : gen_part
    localparam int Bits = $bits(fp_t);

    mod_adder #(.Bits(Bits)) u_sum (
      .clk_i, .split_i(1'b0), .enable_i(adding_q[AddLatency:1]), .modulus_i,
      .a_i(left_q[i*Bits+:Bits]), .b_i(right_q[i*Bits+:Bits]), .result_o(sum[i*Bits+:Bits])
    );
    mod_adder #(.Bits(Bits), .Subtracts(1'b1)) u_difference (
      .clk_i, .split_i(1'b0), .enable_i(subtracting_q[AddLatency:1]), .modulus_i,
      .a_i(left_q[i*Bits+:Bits]), .b_i(right_q[i*Bits+:Bits]), .result_o(difference[i*Bits+:Bits])
    );
  end

  assign valid_o  = adding_q[AdderLatency] || subtracting_q[AdderLatency];
  assign result_o = adding_q[AdderLatency] ? sum : difference;
endmodule
