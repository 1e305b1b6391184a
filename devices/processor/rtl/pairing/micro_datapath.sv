// The banks and the three units. There is no scoreboard: the compiler sees to it that all is in time.
//
// An instruction issued in cycle t reads the banks at its end, and has its operands in t + 1. A unit of latency L
// shows the result in t + 1 + L, which is the first tap, and it is written at the end of that cycle. The late tap shows
// it one cycle more, for the instruction whose read of the bank came just too soon.
module micro_datapath import fp_pkg::*, isa_pkg::*, pairing_pkg::*; (
  input  logic       clk_i, rst_ni,
  input  fp_t        modulus_i,
  input  logic       is_five_i,
  input  logic       valid_i,
  input  issued_t    issued_i,

  // The global bank, between calls.
  input  logic       get_i, put_i,
  input  entry_t     entry_i,
  input  fp2_t       put_value_i,
  output fp2_t       got_o,

  output logic       pe_valid_o,
  output fp2_t       pe_a_o, pe_b_o,
  input  logic       pe_valid_i,
  input  fp_t [3:0]  pe_products_i
);
  logic valid_q, adds, divides;
  logic [Units-1:0] done;
  issued_t issued_q;
  location_t landing[Units], quotient_location_q;
  fp2_t left, right, sum, product, late_sum_q, late_product_q;
  fp_t quotient, late_quotient_q;

  assign pe_valid_o = valid_q && issued_q.operation == OperationMultiply;
  assign divides    = valid_q && issued_q.operation == OperationDivide;
  assign adds       = valid_q && !pe_valid_o && !divides;
  assign pe_a_o     = left;
  assign pe_b_o     = right;

  always_ff @(posedge clk_i) begin
    valid_q <= rst_ni && valid_i;
    if (valid_i) issued_q <= issued_i;
    if (divides) quotient_location_q <= issued_q.result;
    if (done[UnitAdder]) late_sum_q <= sum;
    if (done[UnitMultiplier]) late_product_q <= product;
    if (done[UnitDivider]) late_quotient_q <= quotient;
  end
  assign landing[UnitDivider] = quotient_location_q;

  fp2_adder u_adder (
    .clk_i, .rst_ni, .modulus_i, .valid_i(adds), .operation_i(issued_q.operation),
    .a_i(left), .b_i(right), .valid_o(done[UnitAdder]), .result_o(sum)
  );
  escort #(.Width($bits(location_t)), .LogDepth(2)) u_sum_locations (
    .clk_i, .rst_ni, .enter_i(adds), .leave_i(done[UnitAdder]), .data_i(issued_q.result), .data_o(landing[UnitAdder])
  );
  fp2_join u_join (
    .clk_i, .rst_ni, .modulus_i, .is_five_i, .valid_i(pe_valid_i), .products_i(pe_products_i),
    .valid_o(done[UnitMultiplier]), .result_o(product)
  );
  escort #(.Width($bits(location_t))) u_product_locations (
    .clk_i, .rst_ni, .enter_i(pe_valid_o), .leave_i(done[UnitMultiplier]), .data_i(issued_q.result),
    .data_o(landing[UnitMultiplier])
  );
  fp_divider u_divider (
    .clk_i, .rst_ni, .modulus_i, .valid_i(divides), .dividend_i(left.re), .divisor_i(right.re),
    .valid_o(done[UnitDivider]), .quotient_o(quotient)
  );

  for (genvar i = 0; i < Banks; i++) begin : gen_bank
    localparam bit IsGlobal = i == int'(GlobalBank);
    localparam int Entries = IsGlobal ? GlobalEntries : BankEntries;
    typedef logic [$clog2(Entries)-1:0] index_t;

    logic [Units-1:0] lands;
    logic gets, puts;
    index_t written;
    fp2_t value, left_value, right_value;

    for (genvar unit = 0; unit < Units; unit++) begin : gen_unit
      assign lands[unit] = done[unit] && landing[unit].bank == 3'(i);
    end
    assign {gets, puts} = IsGlobal ? {get_i, put_i} : '0;

    always_comb begin
      if (lands[UnitAdder]) {written, value} = {index_t'(landing[UnitAdder].index), sum};
      else if (lands[UnitMultiplier]) {written, value} = {index_t'(landing[UnitMultiplier].index), product};
      else if (puts) {written, value} = {index_t'(entry_i), put_value_i};
      else {written, value} = {index_t'(landing[UnitDivider].index), fp2_t'(quotient)};
    end

    fp2_bank #(.Entries(Entries)) u_bank (
      .clk_i, .read_left_i(gets || (valid_i && issued_i.left.bank == 3'(i))),
      .read_right_i(valid_i && issued_i.right.bank == 3'(i)), .write_i(puts || lands != '0),
      .left_i(index_t'(gets ? entry_i : issued_i.left.index)), .right_i(index_t'(issued_i.right.index)),
      .written_i(written), .value_i(value), .left_o(left_value), .right_o(right_value)
    );
  end

  assign got_o = gen_bank[3].left_value;

  for (genvar side = 0; side < 2; side++) begin : gen_operand
    location_t location;
    fp2_t operand;

    assign location = side == 0 ? issued_q.left : issued_q.right;

    always_comb begin
      if (location.bank == NoBank) begin
        case (location.index)
          entry_t'({UnitAdder, 1'b0}):      operand = sum;
          entry_t'({UnitAdder, 1'b1}):      operand = late_sum_q;
          entry_t'({UnitMultiplier, 1'b0}): operand = product;
          entry_t'({UnitMultiplier, 1'b1}): operand = late_product_q;
          entry_t'({UnitDivider, 1'b0}):    operand = fp2_t'(quotient);
          default:                          operand = fp2_t'(late_quotient_q);
        endcase
      end else begin
        unique case (location.bank[1:0])
          2'd0: operand = side == 0 ? gen_bank[0].left_value : gen_bank[0].right_value;
          2'd1: operand = side == 0 ? gen_bank[1].left_value : gen_bank[1].right_value;
          2'd2: operand = side == 0 ? gen_bank[2].left_value : gen_bank[2].right_value;
          2'd3: operand = side == 0 ? gen_bank[3].left_value : gen_bank[3].right_value;
        endcase
      end
    end
  end

  assign left  = gen_operand[0].operand;
  assign right = gen_operand[1].operand;
endmodule
