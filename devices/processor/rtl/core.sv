// The controller, the packer, the three engines, and the PEs and banks that the engines share. Only one unit uses
// memory at a time.
module core import fp_pkg::*, isa_pkg::*, bus_pkg::*, array_pkg::*, poly_pkg::*, msm_pkg::*, pairing_pkg::*; (
  input  logic           clk_i, rst_ni,
  input  logic           start_i,
  input  address_t       program_i,
  input  logic [31:0]    program_length_i,
  output logic           halted_o, illegal_o, bucket_stall_o,
  output logic [Pes-1:0] busy_pes_o,

  input  logic           bus_idle_i,
  output logic           read_span_valid_o,
  output span_t          read_span_o,
  input  logic           read_span_ready_i, read_valid_i,
  input  beat_t          read_beat_i,
  output logic           read_ready_o,
  output logic           write_span_valid_o, write_valid_o,
  output span_t          write_span_o,
  output beat_t          write_beat_o,
  output logic [1:0]     write_halves_o,
  input  logic           write_span_ready_i, write_ready_i
);
  localparam int Controller = 0, Poly = 1, Msm = 2, Pairing = 3, Packer = 4;

  logic [4:0] read_span_valid, read_ready;
  logic [4:1] write_span_valid, write_valid;
  logic [1:0] poly_halves;
  span_t controller_read_span, poly_read_span, msm_read_span, poly_write_span, msm_write_span, pairing_span;
  span_t packer_read_span, packer_write_span;
  beat_t poly_beat, msm_beat, pairing_beat, packer_beat;

  assign read_span_valid_o  = read_span_valid != '0;
  assign read_ready_o       = read_ready != '0;
  assign write_span_valid_o = write_span_valid != '0;
  assign write_valid_o      = write_valid != '0;
  assign read_span_o    = read_span_valid[Pairing] ? pairing_span : read_span_valid[Msm] ? msm_read_span
      : read_span_valid[Poly] ? poly_read_span : read_span_valid[Packer] ? packer_read_span : controller_read_span;
  assign write_span_o   = write_span_valid[Pairing] ? pairing_span : write_span_valid[Msm] ? msm_write_span
      : write_span_valid[Packer] ? packer_write_span : poly_write_span;
  assign write_beat_o   = write_valid[Pairing] ? pairing_beat : write_valid[Msm] ? msm_beat
      : write_valid[Packer] ? packer_beat : poly_beat;
  assign write_halves_o = write_valid[Poly] ? poly_halves : 2'b11;

  logic issue, queues_ready, poly_idle, msm_ready, msm_idle, pairing_idle, packer_idle;
  logic queues_ready_q, pass_ready_q, all_idle_q;
  op_e op;
  address_t address;
  loading_t loading;
  computing_t computing;
  storing_t storing;
  powers_t powers;
  msm_begin_t new_settings, settings;
  pass_t pass;
  packing_t packing;
  span_t new_span;
  entry_t entry;
  call_t call;
  slots_t slots;
  fr_t firsts[3], ratios[3];

  always_ff @(posedge clk_i) begin
    queues_ready_q <= queues_ready;
    pass_ready_q   <= poly_idle && msm_ready && pairing_idle && packer_idle && bus_idle_i;
    all_idle_q     <= poly_idle && msm_idle && pairing_idle && packer_idle && bus_idle_i;
  end

  controller u_controller (
    .clk_i, .rst_ni, .start_i, .program_i, .program_length_i, .halted_o, .illegal_o,
    .span_valid_o(read_span_valid[Controller]), .span_o(controller_read_span), .span_ready_i(read_span_ready_i),
    .beat_valid_i(read_valid_i), .beat_i(read_beat_i), .beat_ready_o(read_ready[Controller]), .slots_o(slots),
    .queues_ready_i(queues_ready_q), .pass_ready_i(pass_ready_q), .all_idle_i(all_idle_q),
    .settings_i(settings), .pairing_span_o(new_span), .entry_o(entry), .call_o(call),
    .issue_o(issue), .op_o(op), .address_o(address), .loading_o(loading), .computing_o(computing),
    .storing_o(storing), .powers_o(powers), .settings_o(new_settings), .pass_o(pass), .packing_o(packing)
  );

  for (genvar i = 0; i < 3; i++) begin : gen_constant
    assign firsts[i] = fr_t'(slots[int'(SlotRootsFirst)+2*i]);
    assign ratios[i] = fr_t'(slots[int'(SlotRootsRatio)+2*i]);
  end

  logic for_points_q, for_pairing_q, pairing_valid, pairing_done;
  logic [Pes-1:0] poly_valid, poly_done, point_valid, point_done;
  fr_per_pe_t poly_a, poly_b;
  lanes_per_pe_t point_a, point_b, products;
  fp2_t pairing_a, pairing_b;

  always_ff @(posedge clk_i) {for_points_q, for_pairing_q} <= {!msm_idle, !pairing_idle};

  pe_array u_array (
    .clk_i, .rst_ni, .wide_i(slots[SlotShape][0]), .modulus_i(slots[SlotModulus]),
    .inverse_i(slots[SlotInverse]), .for_points_i(for_points_q), .for_pairing_i(for_pairing_q),
    .poly_valid_i(poly_valid), .poly_a_i(poly_a), .poly_b_i(poly_b), .poly_valid_o(poly_done),
    .point_valid_i(point_valid), .point_a_i(point_a), .point_b_i(point_b), .point_valid_o(point_done),
    .pairing_valid_i(pairing_valid), .pairing_a_i(pairing_a), .pairing_b_i(pairing_b), .pairing_valid_o(pairing_done),
    .product_o(products), .busy_o(busy_pes_o)
  );

  logic read_rows;
  logic [1:0] put, get, write_rows, rows_tile;
  place_t put_place[2], get_place[2];
  row_t read_row[2], write_row[2];
  fr_pair_t put_data, get_data;
  row_pair_t old_rows, new_rows;
  bucket_access_t [1:0] bucket_access;
  point_pair_t [1:0] old_buckets;
  point_pair_t new_buckets;

  banks u_banks (
    .clk_i, .put_i(put), .put_place_i(put_place), .put_data_i(put_data),
    .get_i(get), .get_place_i(get_place), .get_data_o(get_data),
    .rows_tile_i(rows_tile), .read_rows_i(read_rows), .read_row_i(read_row), .rows_o(old_rows),
    .write_rows_i(write_rows), .write_row_i(write_row), .rows_i(new_rows),
    .bucket_access_i(bucket_access), .buckets_o(old_buckets), .bucket_i(new_buckets)
  );

  // Each program starts with the first tile, and with queues whose positions say nothing of the last program.
  logic engines_rst_n;
  assign engines_rst_n = rst_ni && !start_i;

  poly_engine u_poly (
    .clk_i, .rst_ni(engines_rst_n), .modulus_i(fr_t'(slots[SlotModulus])), .one_i(fr_t'(slots[SlotOne])),
    .factor_i(fr_t'(slots[SlotFactor])), .firsts_i(firsts), .ratios_i(ratios),
    .load_i(issue && op == OpLoad), .compute_i(issue && op inside {OpNtt, OpVector}),
    .store_i(issue && op inside {OpStore, OpZero}), .generate_i(issue && op == OpPowers),
    .loading_i(loading), .computing_i(computing), .storing_i(storing), .powers_i(powers),
    .ready_o(queues_ready), .idle_o(poly_idle),
    .read_span_valid_o(read_span_valid[Poly]), .read_span_o(poly_read_span), .read_span_ready_i,
    .read_valid_i, .read_beat_i, .read_ready_o(read_ready[Poly]),
    .write_span_valid_o(write_span_valid[Poly]), .write_span_o(poly_write_span), .write_span_ready_i,
    .write_valid_o(write_valid[Poly]), .write_beat_o(poly_beat), .write_halves_o(poly_halves), .write_ready_i,
    .put_o(put), .put_place_o(put_place), .put_data_o(put_data),
    .get_o(get), .get_place_o(get_place), .get_data_i(get_data),
    .rows_tile_o(rows_tile), .read_rows_o(read_rows), .read_row_o(read_row), .rows_i(old_rows),
    .write_rows_o(write_rows), .write_row_o(write_row), .rows_o(new_rows),
    .pe_valid_o(poly_valid), .pe_a_o(poly_a), .pe_b_o(poly_b), .pe_valid_i(poly_done), .pe_product_i(products)
  );

  msm_engine u_msm (
    .clk_i, .rst_ni(engines_rst_n), .wide_i(slots[SlotShape][0]), .modulus_i(slots[SlotModulus]),
    .one_i(slots[SlotOne]), .twist_i(slots[SlotTwistSum:SlotTwistReal]),
    .small_b3_i(slots[SlotShape][11:10]), .is_five_i(slots[SlotShape][18]),
    .begin_i(issue && op == OpMsmBegin), .accumulate_i(issue && op == OpMsmAccumulate),
    .reduce_i(issue && op == OpMsmReduce), .aggregate_i(issue && op == OpMsmAggregate),
    .store_i(issue && op == OpMsmStore), .wipe_i(issue && op == OpWipe),
    .settings_i(new_settings), .pass_i(pass), .address_i(beat_of(address)), .settings_o(settings),
    .ready_o(msm_ready), .idle_o(msm_idle), .stalled_o(bucket_stall_o),
    .read_span_valid_o(read_span_valid[Msm]), .read_span_o(msm_read_span), .read_span_ready_i,
    .read_valid_i, .read_beat_i, .read_ready_o(read_ready[Msm]),
    .write_span_valid_o(write_span_valid[Msm]), .write_span_o(msm_write_span), .write_span_ready_i,
    .write_valid_o(write_valid[Msm]), .write_beat_o(msm_beat), .write_ready_i,
    .bucket_access_o(bucket_access), .buckets_i(old_buckets), .bucket_o(new_buckets),
    .pe_valid_o(point_valid), .pe_a_o(point_a), .pe_b_o(point_b), .pe_valid_i(point_done), .pe_product_i(products)
  );

  scalar_packer u_packer (
    .clk_i, .rst_ni(engines_rst_n), .start_i(issue && op == OpMsmPack), .packing_i(packing), .idle_o(packer_idle),
    .read_span_valid_o(read_span_valid[Packer]), .read_span_o(packer_read_span), .read_span_ready_i,
    .read_valid_i, .read_beat_i, .read_ready_o(read_ready[Packer]),
    .write_span_valid_o(write_span_valid[Packer]), .write_span_o(packer_write_span), .write_span_ready_i,
    .write_valid_o(write_valid[Packer]), .write_beat_o(packer_beat), .write_ready_i
  );

  pairing_engine u_pairing (
    .clk_i, .rst_ni, .modulus_i(slots[SlotModulus]), .is_five_i(slots[SlotShape][18]),
    .microcode_i(issue && op == OpMicrocode), .load_i(issue && op == OpGlobalLoad),
    .store_i(issue && op == OpGlobalStore), .start_i(issue && op == OpCall),
    .span_i(new_span), .entry_i(entry), .call_i(call), .idle_o(pairing_idle), .span_o(pairing_span),
    .read_span_valid_o(read_span_valid[Pairing]), .read_span_ready_i, .read_valid_i, .read_beat_i,
    .read_ready_o(read_ready[Pairing]), .write_span_valid_o(write_span_valid[Pairing]), .write_span_ready_i,
    .write_valid_o(write_valid[Pairing]), .write_beat_o(pairing_beat), .write_ready_i,
    .pe_valid_o(pairing_valid), .pe_a_o(pairing_a), .pe_b_o(pairing_b), .pe_valid_i(pairing_done),
    .pe_products_i({fp_t'(products[3]), fp_t'(products[2]), fp_t'(products[1]), fp_t'(products[0])})
  );
endmodule
