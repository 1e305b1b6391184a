// The pairing engine: it runs compiled routines over Fp2, and moves their code and values to and from memory. It takes
// one command at a time, while it is idle.
module pairing_engine import fp_pkg::*, isa_pkg::*, bus_pkg::*, pairing_pkg::*; (
  input  logic          clk_i, rst_ni,
  input  fp_t           modulus_i,
  input  logic          is_five_i,  // whether -u^2 is 5 rather than 1

  input  logic          microcode_i, load_i, store_i, start_i,
  input  span_t         span_i,
  input  entry_t        entry_i,
  input  call_t         call_i,
  output logic          idle_o,

  output span_t         span_o,
  output logic          read_span_valid_o,
  input  logic          read_span_ready_i, read_valid_i,
  input  beat_t         read_beat_i,
  output logic          read_ready_o,
  output logic          write_span_valid_o, write_valid_o,
  output beat_t         write_beat_o,
  input  logic          write_span_ready_i, write_ready_i,

  output logic          pe_valid_o,
  output fp2_t          pe_a_o, pe_b_o,
  input  logic          pe_valid_i,
  input  fp_t [3:0]     pe_products_i
);
  typedef enum logic [2:0] {Still, TakingCode, TakingValues, Getting, Giving} transfer_e;

  transfer_e transfer_q;
  entry_t entry_q;
  logic [10:0] beat_q;
  logic running, valid, arrives, is_imaginary;
  issued_t issued;
  fp_t real_q;
  fp2_t got;

  assign idle_o        = transfer_q == Still && !running;
  assign read_ready_o  = transfer_q inside {TakingCode, TakingValues};
  assign arrives       = read_valid_i && read_ready_o;
  assign is_imaginary  = beat_q[0];
  assign write_valid_o = transfer_q == Giving;
  assign write_beat_o  = is_imaginary ? beat_t'(got.im) : beat_t'(got.re);

  always_ff @(posedge clk_i) begin
    if (read_span_ready_i) read_span_valid_o <= 1'b0;
    if (write_span_ready_i) write_span_valid_o <= 1'b0;
    if (arrives) real_q <= fp_t'(read_beat_i);

    if (!rst_ni) begin
      transfer_q <= Still;
      {read_span_valid_o, write_span_valid_o} <= '0;
    end else if (microcode_i || load_i || store_i) begin
      transfer_q <= microcode_i ? TakingCode : load_i ? TakingValues : Getting;
      {read_span_valid_o, write_span_valid_o} <= {!store_i, store_i};
      {span_o, entry_q, beat_q} <= {span_i, entry_i, 11'd0};
    end else if (transfer_q == Getting) begin
      transfer_q <= Giving;
    end else if (arrives || (write_valid_o && write_ready_i)) begin
      beat_q <= beat_q + 11'd1;
      if (is_imaginary) entry_q <= entry_q + 1'b1;
      if (beat_q + 11'd1 == span_o.beats) transfer_q <= Still;
      else if (write_valid_o && is_imaginary) transfer_q <= Getting;
    end
  end

  micro_sequencer u_sequencer (
    .clk_i, .rst_ni, .write_i(arrives && transfer_q == TakingCode), .line_i(beat_q[7:0]), .beat_i(read_beat_i),
    .start_i, .call_i, .running_o(running), .valid_o(valid), .issued_o(issued)
  );
  micro_datapath u_datapath (
    .clk_i, .rst_ni, .modulus_i, .is_five_i, .valid_i(valid), .issued_i(issued),
    .get_i(transfer_q == Getting), .put_i(arrives && transfer_q == TakingValues && is_imaginary), .entry_i(entry_q),
    .put_value_i({fp_t'(read_beat_i), real_q}), .got_o(got),
    .pe_valid_o, .pe_a_o, .pe_b_o, .pe_valid_i, .pe_products_i
  );
endmodule
