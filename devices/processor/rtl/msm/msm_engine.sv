// The MSM engine: Pippenger's method in G1 and G2. It takes one command at a time, while it is idle.
module msm_engine import fp_pkg::*, isa_pkg::*, bus_pkg::*, array_pkg::*, msm_pkg::*; (
  input  logic           clk_i, rst_ni,
  input  logic           wide_i,
  input  fp_t            modulus_i, one_i,
  input  fp_t            twist_i[3],
  input  logic [2:0]     nonresidue_i,
  input  logic [3:0]     small_b3_i,

  input  logic           begin_i, accumulate_i, reduce_i, aggregate_i, store_i, wipe_i,
  input  msm_begin_t     settings_i,
  input  pass_t          pass_i,
  input  beat_address_t  address_i,
  output msm_begin_t     settings_o,
  output logic           idle_o, stalled_o,

  output logic           read_span_valid_o,
  output span_t          read_span_o,
  input  logic           read_span_ready_i, read_valid_i,
  input  beat_t          read_beat_i,
  output logic           read_ready_o,
  output logic           write_span_valid_o, write_valid_o,
  output span_t          write_span_o,
  output beat_t          write_beat_o,
  input  logic           write_span_ready_i, write_ready_i,

  output logic [1:0]     read_buckets_o,
  output bucket_t        read_bucket_o[2],
  input  point_pair_t    buckets_i,
  output logic           write_bucket_o,
  output bucket_t        written_bucket_o,
  output point_t         bucket_o,

  output logic [Pes-1:0] pe_valid_o,
  output fp_per_pe_t     pe_a_o, pe_b_o,
  input  logic [Pes-1:0] pe_valid_i,
  input  fp_per_pe_t     pe_product_i
);
  logic in_g2;
  logic [3:0] windows_q;
  logic [7:0] lowest_bit_q;

  assign in_g2 = settings_o.in_g2;

  always_ff @(posedge clk_i) begin
    if (!rst_ni || wipe_i) settings_o <= '{in_g2: 1'b0, window_bits: 4'd2};
    else if (begin_i) settings_o <= settings_i;
    if (!rst_ni || begin_i) windows_q <= 4'd1;
    else if (accumulate_i) {windows_q, lowest_bit_q} <= {pass_i.windows, pass_i.lowest_bit};
  end

  logic stream_idle, walker_idle, arbiter_idle, term_valid, term_ready, point_valid, point_ready, imaginary;
  logic move_valid, move_ready, add, added;
  fr_t scalar;
  fp_t x[2], y[2];
  bucket_t bucket;
  move_t move;
  point_t point, left, right, added_sum;
  point_pair_t sum;

  term_stream u_stream (
    .clk_i, .rst_ni, .wide_i, .in_g2_i(in_g2), .start_i(accumulate_i),
    .points_i(pass_i.points), .scalars_i(pass_i.scalars), .count_i(pass_i.count), .idle_o(stream_idle),
    .span_valid_o(read_span_valid_o), .span_o(read_span_o), .span_ready_i(read_span_ready_i),
    .beat_valid_i(read_valid_i), .beat_i(read_beat_i), .beat_ready_o(read_ready_o),
    .valid_o(term_valid), .scalar_o(scalar), .x_o(x), .y_o(y), .ready_i(term_ready)
  );
  digit_splitter u_digits (
    .clk_i, .rst_ni, .modulus_i, .one_i,
    .window_bits_i(settings_o.window_bits), .windows_i(windows_q), .lowest_bit_i(lowest_bit_q),
    .valid_i(term_valid), .scalar_i(scalar), .x_i(x), .y_i(y), .ready_o(term_ready),
    .valid_o(point_valid), .bucket_o(bucket), .imaginary_i(imaginary), .point_o(point), .ready_i(point_ready)
  );
  bucket_walker u_walker (
    .clk_i, .rst_ni, .window_bits_i(settings_o.window_bits), .windows_i(windows_q),
    .reduce_i, .aggregate_i, .erase_i(wipe_i), .idle_o(walker_idle),
    .valid_o(move_valid), .move_o(move), .ready_i(move_ready), .drained_i(arbiter_idle)
  );
  bucket_arbiter u_arbiter (
    .clk_i, .rst_ni, .in_g2_i(in_g2), .one_i, .empty_buckets_i(accumulate_i), .reset_sum_i(begin_i || wipe_i),
    .idle_o(arbiter_idle), .stalled_o, .sum_o(sum),
    .point_valid_i(point_valid), .point_bucket_i(bucket), .point_i(point), .imaginary_o(imaginary),
    .point_ready_o(point_ready), .move_valid_i(move_valid), .move_i(move), .move_ready_o(move_ready),
    .read_o(read_buckets_o), .read_bucket_o, .buckets_i, .write_o(write_bucket_o), .written_bucket_o, .bucket_o,
    .add_o(add), .left_o(left), .right_o(right), .added_i(added), .added_sum_i(added_sum)
  );
  point_adder u_adder (
    .clk_i, .rst_ni, .in_g2_i(in_g2), .modulus_i, .nonresidue_i, .small_b3_i, .twist_i,
    .valid_i(add), .left_i(left), .right_i(right), .valid_o(added), .sum_o(added_sum),
    .pe_valid_o, .pe_a_o, .pe_b_o, .pe_valid_i, .pe_product_i
  );

  // Storing the running sum.
  logic [1:0] coordinate_q;
  logic stores_imaginary_q;

  assign write_beat_o = beat_t'(sum[stores_imaginary_q][384*coordinate_q+:384]);
  assign idle_o       = stream_idle && !point_valid && walker_idle && arbiter_idle && !write_valid_o;

  always_ff @(posedge clk_i) begin
    if (!rst_ni || store_i) begin
      {write_span_valid_o, write_valid_o} <= {2{rst_ni}};
      {coordinate_q, stores_imaginary_q}  <= '0;
      write_span_o <= '{start: address_i, beats: in_g2 ? 11'd6 : 11'd3};
    end else begin
      if (write_span_ready_i) write_span_valid_o <= 1'b0;
      if (write_valid_o && write_ready_i) begin
        coordinate_q <= coordinate_q == 2'd2 ? '0 : coordinate_q + 2'd1;
        if (coordinate_q == 2'd2) {stores_imaginary_q, write_valid_o} <= {1'b1, in_g2 && !stores_imaginary_q};
      end
    end
  end
endmodule
