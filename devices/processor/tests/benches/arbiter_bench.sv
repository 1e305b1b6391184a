// The arbiter, with integers for points and an adder as slow as the real one. Reads "g2 latency", then
// "bucket value" for each point; a G2 point's imaginary part is twice its value. Prints the cycle in which all was
// done, then "address value" for each full bucket. All is hex.
module arbiter_bench import fp_pkg::*, isa_pkg::*, array_pkg::*, msm_pkg::*; (
  input logic clk_i, rst_ni
);
  localparam int Stdin = 32'h8000_0000;
  int cycle_q = 0;
  logic [6:0] latency, slot_q = '0;
  logic in_g2, valid_q, ended_q, drained, was_drained_q, imaginary, ready, add;
  logic [4:0] unused;
  logic [127:0] adding_q;
  logic [63:0] value_q, sums[128];
  bucket_t bucket_q;
  bucket_access_t access;
  destination_e unused_destination;
  point_t memory[Buckets], written, left, right, unused_result;
  point_pair_t [BankLatency:1] buckets_q;

  initial begin
    if ($fscanf(Stdin, "%h %h", in_g2, latency) != 2) $stop;
  end

  bucket_arbiter u_arbiter (
    .clk_i, .rst_ni, .in_g2_i(in_g2), .one_i('0), .empty_buckets_i(!rst_ni), .stalled_o(unused[0]),
    .started_o(unused[1]), .drained_o(drained),
    .point_valid_i(valid_q), .point_bucket_i(bucket_q), .x_i(fp_t'(value_q) << imaginary), .y_i('0),
    .imaginary_o(imaginary), .point_ready_o(ready), .move_valid_i(1'b0), .move_i('0), .move_ready_o(unused[2]),
    .sum_i('0), .queued_i('0), .result_valid_o(unused[3]), .result_is_imaginary_o(unused[4]),
    .result_destination_o(unused_destination), .result_o(unused_result),
    .access_o(access), .buckets_i(buckets_q[BankLatency]), .bucket_o(written),
    .add_o(add), .left_o(left), .right_o(right),
    .added_i(adding_q[latency-1]), .added_sum_i(point_t'(sums[slot_q-latency]))
  );

  always @(posedge clk_i) begin
    bucket_t bucket;
    logic [63:0] value;
    adding_q      <= rst_ni ? {adding_q[126:0], add} : '0;
    sums[slot_q]  <= 64'(left + right);
    slot_q        <= slot_q + 7'd1;
    was_drained_q <= rst_ni && ended_q && drained;
    buckets_q     <= buckets_q << $bits(point_pair_t);
    if (access.reads[0]) buckets_q[1][0] <= memory[access.read[0]];
    if (access.reads[1]) buckets_q[1][1] <= memory[access.read[1]];
    if (access.writes) memory[access.written] <= written;

    if (!rst_ni) begin
      {valid_q, ended_q} <= '0;
    end else if (!valid_q || ready) begin
      if ($fscanf(Stdin, "%h %h", bucket, value) == 2) {valid_q, bucket_q, value_q} <= {1'b1, bucket, value};
      else {valid_q, ended_q} <= 2'b01;
    end
    if (rst_ni) cycle_q <= cycle_q + 1;
    if (rst_ni && was_drained_q) begin
      $display("%h", cycle_q);
      for (int i = 0; i < Buckets; i++) begin
        if (u_arbiter.u_planner.u_flags.full_q[i >> in_g2]) $display("%h %h", i, 64'(memory[i]));
      end
      $finish;
    end
  end
endmodule
