// Eight PEs as butterflies, one for each column of a tile. A cycle takes two rows, a and b, to a + w * b and
// a - w * b in place, with one w for all columns. The order is Cooley and Tukey's, so a coset only changes which
// root each butterfly takes.
module butterflies import fp_pkg::*, isa_pkg::*, array_pkg::*, poly_pkg::*; (
  input  logic                   clk_i, rst_ni,
  input  fr_t                    modulus_i, one_i, factor_i,
  input  logic                   go_i,  // the command and its tile are ready, until done_o
  input  computing_t             command_i,
  output logic                   done_o,

  output logic                   read_o,
  output row_t                   read_row_o[2],
  input  row_pair_t              rows_i,
  output logic                   read_root_o,  // from a table that answers in the next cycle
  output row_t                   root_index_o,
  input  fr_t                    root_i,
  output logic [1:0]             write_o,
  output row_t                   write_row_o[2],
  output row_pair_t              rows_o,

  output logic [TileColumns-1:0] pe_valid_o,
  output scalar_row_t            pe_a_o, pe_b_o,
  input  logic [TileColumns-1:0] pe_valid_i,
  input  scalar_row_t            pe_product_i
);
  // From reading a row until its new value can be read.
  localparam int RoundTrip = BankLatency + PeLatency + AddLatency + 1;

  logic started_q, issuing_q, writes;
  logic [BankLatency:1] reading_q;
  logic [AddLatency:1] adding_q;
  logic [3:0] log_distance_q;
  logic [7:0] pair_q, stage_cycles_q, least_cycles;
  logic [4:0] under_way_q;
  row_t distance, upper_row, block_q, distance_q, block_root;

  // A butterfly needs those of the last stage that are up to half a stage further on, so a short stage is padded.
  assign least_cycles = (command_i.pairs >> 1) + 8'(RoundTrip);
  assign read_o       = issuing_q && pair_q < command_i.pairs;
  assign done_o       = started_q && !issuing_q && under_way_q == '0;

  assign distance      = row_t'(1) << log_distance_q;
  assign upper_row     = pair_q + (pair_q & row_t'('1) << log_distance_q);
  assign read_row_o[0] = upper_row;
  assign read_row_o[1] = upper_row | distance;
  assign block_root    = reversed(block_q, command_i.log_rows - 4'd1);
  assign read_root_o   = reading_q[BankLatency-1];
  assign writes        = adding_q[AddLatency];

  // The root's index is found while the rows are on their way.
  always_ff @(posedge clk_i) begin
    block_q      <= pair_q >> log_distance_q;
    distance_q   <= distance;
    root_index_o <= command_i.on_coset ? (block_root << 1) | distance_q : block_root;
  end

  always_ff @(posedge clk_i) begin
    started_q   <= rst_ni && go_i && !done_o;
    reading_q   <= rst_ni ? {reading_q[BankLatency-1:1], read_o} : '0;
    adding_q    <= rst_ni ? {adding_q[1], pe_valid_i[0]} : '0;
    under_way_q <= rst_ni ? under_way_q + 5'(read_o) - 5'(writes) : '0;

    if (!rst_ni) begin
      issuing_q <= 1'b0;
    end else if (go_i && !started_q) begin
      issuing_q      <= command_i.is_ntt || command_i.operation != LanewiseCopy;
      log_distance_q <= command_i.log_rows - 4'd1;
      pair_q         <= '0;
      stage_cycles_q <= command_i.pairs > least_cycles ? command_i.pairs : least_cycles;
    end else if (issuing_q) begin
      pair_q <= pair_q + 8'd1;
      if (!command_i.is_ntt || log_distance_q == '0) begin
        issuing_q <= pair_q + 8'd1 < command_i.pairs;
      end else if (pair_q + 8'd1 == stage_cycles_q) begin
        log_distance_q <= log_distance_q - 4'd1;
        pair_q         <= '0;
      end
    end
  end

  assign write_o = {writes && command_i.is_ntt, writes};

  escort #(.Width(2 * LogTileRows)) u_rows (
    .clk_i, .rst_ni, .enter_i(read_o), .leave_i(writes),
    .data_i({read_row_o[1], read_row_o[0]}), .data_o({write_row_o[1], write_row_o[0]})
  );

  logic multiplies, scales, subtracts;
  fr_t common;

  assign multiplies = command_i.operation == LanewiseMultiply;
  assign scales     = command_i.operation == LanewiseScale;
  assign subtracts  = command_i.operation == LanewiseSubtract;
  assign common     = command_i.is_ntt ? root_i : scales ? factor_i : one_i;

  for (genvar i = 0; i < TileColumns; i++) begin : gen_column
    logic is_adding_q;
    fr_t a, sum, difference;

    assign pe_valid_o[i] = reading_q[BankLatency] && (i == 0 || !command_i.one_column);
    assign pe_a_o[i]     = scales ? rows_i[0][i] : rows_i[1][i];
    assign pe_b_o[i]     = multiplies ? rows_i[0][i] : common;

    escort #(.Width(256)) u_a (
      .clk_i, .rst_ni, .enter_i(pe_valid_o[i]), .leave_i(pe_valid_i[i]),
      .data_i(multiplies || scales ? '0 : rows_i[0][i]), .data_o(a)
    );

    always_ff @(posedge clk_i) is_adding_q <= pe_valid_i[i];

    mod_adder #(.Bits($bits(fr_t))) u_sum (
      .clk_i, .split_i(1'b0), .enable_i({is_adding_q, pe_valid_i[i]}), .modulus_i, .a_i(a), .b_i(pe_product_i[i]),
      .result_o(sum)
    );
    mod_adder #(.Bits($bits(fr_t)), .Subtracts(1'b1)) u_difference (
      .clk_i, .split_i(1'b0), .enable_i({is_adding_q, pe_valid_i[i]}), .modulus_i, .a_i(a), .b_i(pe_product_i[i]),
      .result_o(difference)
    );

    assign rows_o[0][i] = subtracts ? difference : sum;
    assign rows_o[1][i] = difference;
  end
endmodule
