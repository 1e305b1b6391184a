// One AXI4 port for several cores, a burst at a time. With one id, data and responses keep the order of their bursts,
// so a queue of owners routes them. No core waits for another for good: each has room for all that it reads, and none
// starts a write that it can end only after a later one.
module port_sharer import bus_pkg::*; #(
  parameter int Cores = 2
) (
  input  logic             clk_i, rst_ni,

  input  logic [Cores-1:0] arvalid_i, rready_i, awvalid_i, wvalid_i,
  input  burst_t           ar_i[Cores], aw_i[Cores],
  input  write_t           w_i[Cores],
  output logic [Cores-1:0] arready_o, rvalid_o, awready_o, wready_o, bvalid_o,
  output read_t            r_o[Cores],

  output logic             arvalid_o, rready_o, awvalid_o, wvalid_o,
  output burst_t           ar_o, aw_o,
  output write_t           w_o,
  input  logic             arready_i, rvalid_i, awready_i, wready_i, bvalid_i,
  input  read_t            r_i
);
  localparam int CoreBits = $clog2(Cores), LogDepth = $clog2(Cores * MaxBursts);

  logic read_starts, write_starts, has_writer, unused_answered;
  logic [Cores-1:0] reading;
  logic [2:0] unused_room, unused_empty;
  logic [CoreBits-1:0] ar_owner, aw_owner, r_owner, w_owner, b_owner;

  for (genvar i = 0; i < Cores; i++) begin : gen_core
    read_buffer u_buffer (
      .clk_i, .rst_ni, .arvalid_i(arvalid_i[i]), .arlen_i(ar_i[i].len), .arready_o(arready_o[i]),
      .rvalid_o(rvalid_o[i]), .r_o(r_o[i]), .rready_i(rready_i[i]),
      .arvalid_o(reading[i]), .arready_i(arready_i && ar_owner == CoreBits'(i)),
      .rvalid_i(rvalid_i && rready_o && r_owner == CoreBits'(i)), .r_i
    );
  end

  turn_taker #(.Cores(Cores)) u_read_turns (
    .clk_i, .rst_ni, .valid_i(reading), .ready_i(arready_i), .owner_o(ar_owner), .starts_o(read_starts)
  );
  turn_taker #(.Cores(Cores)) u_write_turns (
    .clk_i, .rst_ni, .valid_i(awvalid_i), .ready_i(awready_i), .owner_o(aw_owner), .starts_o(write_starts)
  );

  fifo #(.Width(CoreBits), .LogDepth(LogDepth)) u_readers (
    .clk_i, .rst_ni, .push_i(read_starts), .pop_i(rvalid_i && rready_o && r_i.last), .data_i(ar_owner),
    .head_o(r_owner), .valid_o(rready_o), .room_o(unused_room[0]), .empty_o(unused_empty[0])
  );
  // A burst joins as it is offered, since memory may wait for its data before it takes its address.
  fifo #(.Width(CoreBits), .LogDepth(LogDepth)) u_writers (
    .clk_i, .rst_ni, .push_i(write_starts), .pop_i(wvalid_o && wready_i && w_o.last), .data_i(aw_owner),
    .head_o(w_owner), .valid_o(has_writer), .room_o(unused_room[1]), .empty_o(unused_empty[1])
  );
  fifo #(.Width(CoreBits), .LogDepth(LogDepth)) u_unanswered (
    .clk_i, .rst_ni, .push_i(write_starts), .pop_i(bvalid_i), .data_i(aw_owner),
    .head_o(b_owner), .valid_o(unused_answered), .room_o(unused_room[2]), .empty_o(unused_empty[2])
  );

  assign arvalid_o = reading != '0;
  assign ar_o      = ar_i[ar_owner];

  assign awvalid_o = awvalid_i != '0;
  assign aw_o      = aw_i[aw_owner];
  assign awready_o = Cores'(awready_i) << aw_owner;

  assign wvalid_o = has_writer && wvalid_i[w_owner];
  assign w_o      = w_i[w_owner];
  assign wready_o = Cores'(has_writer && wready_i) << w_owner;

  assign bvalid_o = Cores'(bvalid_i) << b_owner;
endmodule
