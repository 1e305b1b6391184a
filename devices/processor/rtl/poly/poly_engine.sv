// The polynomial engine. Each of its four units takes commands from a queue of its own, and starts one when its
// tile has come round. So a program that loads, transforms and stores one tile after another overlaps all three.
module poly_engine import fp_pkg::*, isa_pkg::*, bus_pkg::*, array_pkg::*, poly_pkg::*; (
  input  logic           clk_i, rst_ni,
  input  fr_t            modulus_i, one_i, factor_i,
  input  fr_t            firsts_i[3], ratios_i[3],

  input  logic           load_i, compute_i, store_i, generate_i,
  input  loading_t       loading_i,
  input  computing_t     computing_i,
  input  storing_t       storing_i,
  input  powers_t        powers_i,
  output logic           ready_o, idle_o,

  output logic           read_span_valid_o,
  output span_t          read_span_o,
  input  logic           read_span_ready_i, read_valid_i,
  input  beat_t          read_beat_i,
  output logic           read_ready_o,
  output logic           write_span_valid_o, write_valid_o,
  output span_t          write_span_o,
  output beat_t          write_beat_o,
  output logic [1:0]     write_halves_o,
  input  logic           write_span_ready_i, write_ready_i,

  output logic [1:0]     put_o, get_o,
  output place_t         put_place_o[2], get_place_o[2],
  output fr_pair_t       put_data_o,
  input  fr_pair_t       get_data_i,
  output logic           read_rows_o,
  output logic [1:0]     write_rows_o, rows_tile_o,
  output row_t           read_row_o[2], write_row_o[2],
  input  row_pair_t      rows_i,
  output row_pair_t      rows_o,

  output logic [Pes-1:0] pe_valid_o,
  output fr_per_pe_t     pe_a_o, pe_b_o,
  input  logic [Pes-1:0] pe_valid_i,
  input  lanes_per_pe_t  pe_product_i
);
  localparam int Loader = 0, Butterflies = 1, Storer = 2, Generator = 3;

  loading_t loading;
  computing_t computing;
  storing_t storing;
  powers_t powers;
  logic [3:0] queued, room, empty, done;
  logic [2:0] has_tile;
  logic [1:0] tile[3];
  logic generating, storer_idle;

  fifo #(.Width($bits(loading_t))) u_loads (
    .clk_i, .rst_ni, .push_i(load_i), .pop_i(done[Loader]), .data_i(loading_i),
    .head_o(loading), .valid_o(queued[Loader]), .room_o(room[Loader]), .empty_o(empty[Loader])
  );
  fifo #(.Width($bits(computing_t))) u_computations (
    .clk_i, .rst_ni, .push_i(compute_i), .pop_i(done[Butterflies]), .data_i(computing_i),
    .head_o(computing), .valid_o(queued[Butterflies]), .room_o(room[Butterflies]), .empty_o(empty[Butterflies])
  );
  fifo #(.Width($bits(storing_t))) u_stores (
    .clk_i, .rst_ni, .push_i(store_i), .pop_i(done[Storer]), .data_i(storing_i),
    .head_o(storing), .valid_o(queued[Storer]), .room_o(room[Storer]), .empty_o(empty[Storer])
  );
  fifo #(.Width($bits(powers_t))) u_powers (
    .clk_i, .rst_ni, .push_i(generate_i), .pop_i(done[Generator]), .data_i(powers_i),
    .head_o(powers), .valid_o(queued[Generator]), .room_o(room[Generator]), .empty_o(empty[Generator])
  );
  tile_ring u_ring (
    .clk_i, .rst_ni, .has_tile_o(has_tile), .tile_o(tile),
    .pass_on_i({done[Storer] && !storing.zeros, done[Butterflies], done[Loader] && loading.completes})
  );

  assign ready_o     = &room;
  assign idle_o      = &empty && storer_idle;
  assign generating  = queued[Generator];
  assign rows_tile_o = tile[Butterflies];

  tile_loader u_loader (
    .clk_i, .rst_ni, .go_i(queued[Loader] && has_tile[Loader]), .transfer_i(loading.transfer),
    .tile_i(tile[Loader]), .done_o(done[Loader]),
    .span_valid_o(read_span_valid_o), .span_o(read_span_o), .span_ready_i(read_span_ready_i),
    .beat_valid_i(read_valid_i), .beat_i(read_beat_i), .beat_ready_o(read_ready_o),
    .put_o, .put_place_o, .put_data_o
  );

  // PEs 0 to 7 are the butterflies, 8 and 9 apply twiddles, and 10 and 11 make them.
  scalar_row_t butterfly_a, butterfly_b, butterfly_product;
  fr_t storer_a[4], storer_b[4];
  fr_pair_t twiddled, generator_a, generator_b, made;
  logic [3:0] storer_valid;
  logic [1:0] generator_valid;

  for (genvar i = 0; i < TileColumns; i++) begin : gen_butterfly_pe
    assign pe_a_o[i]            = butterfly_a[i];
    assign pe_b_o[i]            = butterfly_b[i];
    assign butterfly_product[i] = fr_t'(pe_product_i[i]);
  end
  for (genvar i = 0; i < 2; i++) begin : gen_twiddle_pe
    assign pe_a_o[8+i]  = storer_a[i];
    assign pe_b_o[8+i]  = storer_b[i];
    assign twiddled[i]  = fr_t'(pe_product_i[8+i]);
    assign pe_a_o[10+i] = generating ? generator_a[i] : storer_a[2+i];
    assign pe_b_o[10+i] = generating ? generator_b[i] : storer_b[2+i];
    assign made[i]      = fr_t'(pe_product_i[10+i]);
  end
  assign pe_valid_o[11:8] = storer_valid | {generator_valid, 2'b00};

  logic generator_reads, generator_writes, storer_reads, read_root, generator_odd_q, root_odd_q;
  logic [6:0] storer_read_pair, storer_written_pair;
  logic [1:0] advanced;
  row_t generator_read_index, generator_write_index, root_index;
  fr_t generated;
  fr_pair_t written, entries[3];

  assign advanced = generating ? '0 : pe_valid_i[11:10];
  assign written[0] = generating ? generated : made[0];
  assign written[1] = generating ? generated : made[1];

  always_ff @(posedge clk_i) begin
    generator_odd_q <= generator_read_index[0];
    root_odd_q      <= root_index[0];
  end

  for (genvar i = 0; i < 3; i++) begin : gen_table
    localparam bit IsRoots = i == int'(TableRoots), IsTwiddles = i == int'(TableTwiddles);
    logic [1:0] filled;

    assign filled = 2'(generator_writes && int'(powers.name) == i) << generator_write_index[0];

    scalar_table u_table (
      .clk_i, .read_i(generator_reads || (IsRoots ? read_root : storer_reads)),
      .read_pair_i(generating ? generator_read_index[7:1] : IsRoots ? root_index[7:1] : storer_read_pair),
      .pair_o(entries[i]), .write_i(IsTwiddles ? filled | advanced : filled),
      .written_pair_i(generating ? generator_write_index[7:1] : storer_written_pair), .pair_i(written)
    );
  end

  power_generator u_generator (
    .clk_i, .rst_ni, .go_i(generating), .log_len_i(powers.log_len),
    .first_i(firsts_i[powers.name]), .ratio_i(ratios_i[powers.name]), .done_o(done[Generator]),
    .read_o(generator_reads), .read_index_o(generator_read_index), .entry_i(entries[powers.name][generator_odd_q]),
    .write_o(generator_writes), .write_index_o(generator_write_index), .entry_o(generated),
    .pe_valid_o(generator_valid), .pe_a_o(generator_a), .pe_b_o(generator_b),
    .pe_valid_i(pe_valid_i[11:10]), .pe_product_i(made)
  );

  butterflies u_butterflies (
    .clk_i, .rst_ni, .modulus_i, .one_i, .factor_i,
    .go_i(queued[Butterflies] && has_tile[Butterflies] && !generating), .command_i(computing),
    .done_o(done[Butterflies]), .read_o(read_rows_o), .read_row_o, .rows_i, .read_root_o(read_root),
    .root_index_o(root_index), .root_i(entries[TableRoots][root_odd_q]),
    .write_o(write_rows_o), .write_row_o, .rows_o,
    .pe_valid_o(pe_valid_o[7:0]), .pe_a_o(butterfly_a), .pe_b_o(butterfly_b),
    .pe_valid_i(pe_valid_i[7:0]), .pe_product_i(butterfly_product)
  );

  tile_storer u_storer (
    .clk_i, .rst_ni, .go_i(queued[Storer] && (has_tile[Storer] || storing.zeros) && !generating),
    .command_i(storing), .tile_i(tile[Storer]), .done_o(done[Storer]), .idle_o(storer_idle),
    .get_o, .get_place_o, .get_data_i,
    .read_tables_o(storer_reads), .read_pair_o(storer_read_pair), .written_pair_o(storer_written_pair),
    .twiddles_i(entries[TableTwiddles]), .steps_i(entries[TableSteps]),
    .pe_valid_o(storer_valid), .pe_a_o(storer_a), .pe_b_o(storer_b),
    .pe_valid_i({advanced, pe_valid_i[9:8]}), .pe_product_i(twiddled),
    .span_valid_o(write_span_valid_o), .span_o(write_span_o), .span_ready_i(write_span_ready_i),
    .beat_valid_o(write_valid_o), .beat_o(write_beat_o), .halves_o(write_halves_o), .beat_ready_i(write_ready_i)
  );
endmodule
