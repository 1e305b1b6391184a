// a + b or a - b, in the next cycle. Every sum of more than 66 bits in the processor is made by this adder.
//
// It selects its carries: each word is added both without and with a carry, and one short chain over the words then
// finds which of the two is right. With split_i, the lowest 256 bits and the rest are separate lanes.
module wide_adder import fp_pkg::*; #(
  parameter int Bits = 384,
  parameter bit Subtracts = 1'b0,
  // A lane keeps a unless its sum carries out of it. A difference does so if it is not negative.
  parameter bit NeedsCarry = 1'b0
) (
  input  logic            clk_i, enable_i, split_i,
  input  logic [Bits-1:0] a_i, b_i,
  output logic [Bits-1:0] sum_o
);
  localparam int Words = Bits / WordBits;
  // The chain has a link for each word, and this one between the lanes. Its last bit is the carry out of the top.
  localparam int Border = $bits(fr_t) / WordBits;
  typedef logic [Words+1:0] chain_t;
  typedef logic [WordBits:0] word_sum_t;

  // The simulator is far faster with narrow variables than with wide ones. So each loop adds the words anew, and
  // synthesis finds that those are the same adders.
  always_ff @(posedge clk_i) begin
    if (enable_i) begin
      automatic chain_t generates = chain_t'(split_i && Subtracts) << Border;
      automatic chain_t passes = chain_t'(!split_i || Subtracts) << Border;
      automatic chain_t carries;
      automatic word_t keeps_lower, keeps_upper;

      for (int w = 0; w < Words; w++) begin
        automatic word_sum_t a = {1'b0, a_i[w*WordBits+:WordBits]};
        automatic word_sum_t b = {1'b0, Subtracts ? ~b_i[w*WordBits+:WordBits] : b_i[w*WordBits+:WordBits]};

        // Written as a subtraction, a + b + 1 gets a chain of its own rather than waiting for a + b.
        generates |= chain_t'(1'((a + b) >> WordBits)) << (w < Border ? w : w + 1);
        passes    |= chain_t'(1'((a - ~b) >> WordBits)) << (w < Border ? w : w + 1);
      end

      carries     = (Subtracts ? generates - ~passes : generates + passes) ^ generates ^ passes;
      keeps_upper = {WordBits{NeedsCarry && !carries[Words+1]}};
      keeps_lower = split_i ? {WordBits{NeedsCarry && !carries[Border]}} : keeps_upper;

      for (int w = 0; w < Words; w++) begin
        automatic word_sum_t a = {1'b0, a_i[w*WordBits+:WordBits]};
        automatic word_sum_t b = {1'b0, Subtracts ? ~b_i[w*WordBits+:WordBits] : b_i[w*WordBits+:WordBits]};
        automatic word_t sum = carries[w < Border ? w : w + 1] ? word_t'(a - ~b) : word_t'(a + b);
        automatic word_t keeps = w < Border ? keeps_lower : keeps_upper;

        sum_o[w*WordBits+:WordBits] <= keeps & word_t'(a) | ~keeps & sum;
      end
    end
  end
endmodule
