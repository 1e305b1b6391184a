// Empties a tile into memory, a beat a cycle. On the way two PEs can multiply each row by its twiddle, while two
// more multiply that twiddle by its step, which makes the one for the next column or tile.
module tile_storer import fp_pkg::*, isa_pkg::*, bus_pkg::*, array_pkg::*, poly_pkg::*; (
  input  logic       clk_i, rst_ni,
  input  logic       go_i,  // the command and its tile are ready, until done_o
  input  storing_t   command_i,
  input  logic [1:0] tile_i,
  output logic       done_o, idle_o,

  output logic [1:0] get_o,
  output place_t     get_place_o[2],
  input  fr_pair_t   get_data_i,

  // The tables are read and written by pairs of rows.
  output logic       read_tables_o,
  output logic [6:0] read_pair_o, written_pair_o,
  input  fr_pair_t   twiddles_i, steps_i,

  // The caller writes the last two products to the twiddles.
  output logic [3:0] pe_valid_o,
  output fr_t        pe_a_o[4], pe_b_o[4],
  input  logic [3:0] pe_valid_i,
  input  fr_pair_t   pe_product_i,

  output logic       span_valid_o,
  output span_t      span_o,
  input  logic       span_ready_i,
  output logic       beat_valid_o,
  output beat_t      beat_o,
  output logic [1:0] halves_o,
  input  logic       beat_ready_i
);
  localparam int LogRoom = 5;

  // A beat that the banks have been asked for. The tables answer in one cycle, so they are read in its last but one.
  typedef struct packed {
    logic [1:0] halves, advances;
    row_t       row;
  } fetched_t;

  fetched_t [BankLatency:1] fetched_q;
  fetched_t fetched, arrived;

  logic started_q, busy, has_beat, fetch, twiddles, by_columns, push, pop, unused_room, unused_empty;
  logic [1:0] halves, advances;
  logic [LogRoom:0] reserved_q, under_way_q;
  row_t row;

  tile_walk u_walk (
    .clk_i, .rst_ni, .start_i(go_i && !started_q), .transfer_i(command_i.transfer), .tile_i, .busy_o(busy),
    .span_valid_o, .span_o, .span_ready_i,
    .beat_valid_o(has_beat), .halves_o(halves), .place_o(get_place_o), .row_o(row), .next_beat_i(fetch)
  );

  // The PEs cannot stall, so a beat is fetched only if the queue will have room for it.
  assign fetch         = has_beat && !reserved_q[LogRoom];
  assign twiddles      = command_i.twiddle != TwiddleNone;
  assign by_columns    = command_i.transfer.layout == LayoutColumns;
  assign get_o         = fetch && !command_i.zeros ? halves : '0;
  assign fetched       = '{halves: fetch ? halves : '0, advances: advances, row: row};
  assign arrived       = fetched_q[BankLatency];
  assign read_tables_o = fetched_q[BankLatency-1].halves != '0 && twiddles;
  assign read_pair_o   = fetched_q[BankLatency-1].row[7:1];
  assign pop           = beat_valid_o && beat_ready_i;
  assign push          = twiddles ? pe_valid_i[1:0] != '0 : arrived.halves != '0;
  assign done_o        = started_q && !busy && under_way_q == '0;
  assign idle_o        = reserved_q == '0;

  always_comb begin
    if (!fetch || command_i.twiddle != TwiddleAdvance) advances = '0;
    else if (by_columns) advances = 2'b11;
    else advances = get_place_o[1].column == '1 ? {row[0], !row[0]} : '0;
  end

  always_ff @(posedge clk_i) begin
    started_q   <= rst_ni && go_i && !done_o;
    fetched_q   <= rst_ni ? {fetched_q[BankLatency-1:1], fetched} : '0;
    reserved_q  <= rst_ni ? reserved_q + (LogRoom + 1)'(fetch) - (LogRoom + 1)'(pop) : '0;
    under_way_q <= rst_ni ? under_way_q + (LogRoom + 1)'(fetch) - (LogRoom + 1)'(push) : '0;
  end

  assign pe_valid_o = {arrived.advances, twiddles ? arrived.halves : 2'b00};

  for (genvar i = 0; i < 2; i++) begin : gen_half
    assign pe_a_o[i]   = get_data_i[i];
    assign pe_b_o[i]   = (by_columns ? i == 1 : arrived.row[0]) ? twiddles_i[1] : twiddles_i[0];
    assign pe_a_o[2+i] = twiddles_i[i];
    assign pe_b_o[2+i] = steps_i[i];
  end

  escort #(.Width(7)) u_pair (
    .clk_i, .rst_ni, .enter_i(arrived.advances != '0), .leave_i(pe_valid_i[3:2] != '0),
    .data_i(arrived.row[7:1]), .data_o(written_pair_o)
  );

  logic [513:0] entry;

  always_comb begin
    if (twiddles) entry = {pe_valid_i[1:0], pe_product_i[1], pe_product_i[0]};
    else entry = {arrived.halves, command_i.zeros ? '0 : {get_data_i[1], get_data_i[0]}};
  end

  fifo #(.Width(514), .LogDepth(LogRoom)) u_beats (
    .clk_i, .rst_ni, .push_i(push), .pop_i(pop), .data_i(entry),
    .head_o({halves_o, beat_o}), .valid_o(beat_valid_o), .room_o(unused_room), .empty_o(unused_empty)
  );
endmodule
