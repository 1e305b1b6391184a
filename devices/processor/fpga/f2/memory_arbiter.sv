// Shares the DDR between the host and the processor, with registers on all three ports. The host goes first, since
// its accesses have a deadline.
//
// Every burst reaches the DDR with id 0, so answers come back in order. Queues remember whose each burst is, and its
// id. That keeps all 16 bits of the host's ids, none of which is needed to tell the two apart.
module memory_arbiter import f2_pkg::*; (
  input  logic          clk_i, rst_ni,
  input  logic          calibrated_i,  // no burst starts before the DDR is
  input  axi_request_t  host_i, processor_i,
  output axi_response_t host_o, processor_o,
  output axi_request_t  ddr_o,
  input  axi_response_t ddr_i
);
  // Each way: 32 bursts of the shell's, and 32 of a core's.
  localparam int LogOpenBursts = 6;

  typedef struct packed {
    logic    is_host;
    axi_id_t id;
  } owner_t;

  axi_request_t from_host, from_processor, to_ddr;
  axi_response_t to_host, to_processor, from_ddr;

  axi_registers u_host (
    .clk_i, .rst_ni, .manager_i(host_i), .manager_o(host_o), .memory_o(from_host), .memory_i(to_host)
  );
  axi_registers u_processor (
    .clk_i, .rst_ni, .manager_i(processor_i), .manager_o(processor_o), .memory_o(from_processor),
    .memory_i(to_processor)
  );
  axi_registers u_ddr (
    .clk_i, .rst_ni, .manager_i(to_ddr), .manager_o(from_ddr), .memory_o(ddr_o), .memory_i(ddr_i)
  );

  logic [2:0] unused_empty;
  logic unused_ids;
  assign unused_ids = ^{from_ddr.r.id, from_ddr.b.id};

  // Read addresses.
  axi_address_t read;
  owner_t next_reader, reader;
  logic may_read, has_reader, readers_room;

  assign may_read             = calibrated_i && readers_room && from_ddr.arready;
  assign read                 = from_host.arvalid ? from_host.ar : from_processor.ar;
  assign next_reader          = '{is_host: from_host.arvalid, id: read.id};
  assign to_ddr.ar            = '{id: '0, addr: read.addr, len: read.len, size: read.size};
  assign to_ddr.arvalid       = may_read && (from_host.arvalid || from_processor.arvalid);
  assign to_host.arready      = may_read;
  assign to_processor.arready = may_read && !from_host.arvalid;

  fifo #(.Width($bits(owner_t)), .LogDepth(LogOpenBursts)) u_readers (
    .clk_i, .rst_ni, .empty_o(unused_empty[0]),
    .push_i(to_ddr.arvalid), .data_i(next_reader), .room_o(readers_room),
    .pop_i(from_ddr.rvalid && to_ddr.rready && from_ddr.r.last), .head_o(reader), .valid_o(has_reader)
  );

  // Read data.
  assign to_host.r           = '{id: reader.id, data: from_ddr.r.data, resp: from_ddr.r.resp, last: from_ddr.r.last};
  assign to_processor.r      = to_host.r;
  assign to_host.rvalid      = has_reader && from_ddr.rvalid && reader.is_host;
  assign to_processor.rvalid = has_reader && from_ddr.rvalid && !reader.is_host;
  assign to_ddr.rready       = has_reader && (reader.is_host ? from_host.rready : from_processor.rready);

  // Write addresses.
  axi_address_t write;
  owner_t next_writer, writer;
  logic may_write, has_writer, writers_room, has_sender, senders_room, host_sends;

  assign may_write            = calibrated_i && writers_room && senders_room && from_ddr.awready;
  assign write                = from_host.awvalid ? from_host.aw : from_processor.aw;
  assign next_writer          = '{is_host: from_host.awvalid, id: write.id};
  assign to_ddr.aw            = '{id: '0, addr: write.addr, len: write.len, size: write.size};
  assign to_ddr.awvalid       = may_write && (from_host.awvalid || from_processor.awvalid);
  assign to_host.awready      = may_write;
  assign to_processor.awready = may_write && !from_host.awvalid;

  // Write data follows in the order of the addresses. It does not wait for the DDR to take an address, since AXI lets
  // the DDR wait for the data first.
  fifo #(.Width(1), .LogDepth(LogOpenBursts)) u_senders (
    .clk_i, .rst_ni, .empty_o(unused_empty[1]),
    .push_i(to_ddr.awvalid), .data_i(next_writer.is_host), .room_o(senders_room),
    .pop_i(to_ddr.wvalid && from_ddr.wready && to_ddr.w.last), .head_o(host_sends), .valid_o(has_sender)
  );

  assign to_ddr.w            = host_sends ? from_host.w : from_processor.w;
  assign to_ddr.wvalid       = has_sender && (host_sends ? from_host.wvalid : from_processor.wvalid);
  assign to_host.wready      = has_sender && from_ddr.wready && host_sends;
  assign to_processor.wready = has_sender && from_ddr.wready && !host_sends;

  // Write responses.
  fifo #(.Width($bits(owner_t)), .LogDepth(LogOpenBursts)) u_writers (
    .clk_i, .rst_ni, .empty_o(unused_empty[2]),
    .push_i(to_ddr.awvalid), .data_i(next_writer), .room_o(writers_room),
    .pop_i(from_ddr.bvalid && to_ddr.bready), .head_o(writer), .valid_o(has_writer)
  );

  assign to_host.b           = '{id: writer.id, resp: from_ddr.b.resp};
  assign to_processor.b      = to_host.b;
  assign to_host.bvalid      = has_writer && from_ddr.bvalid && writer.is_host;
  assign to_processor.bvalid = has_writer && from_ddr.bvalid && !writer.is_host;
  assign to_ddr.bready       = has_writer && (writer.is_host ? from_host.bready : from_processor.bready);
endmodule
