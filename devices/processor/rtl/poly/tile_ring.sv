// Three tiles that go round from the loader to the butterflies to the storer, so that all three work at once.
// Each unit has the same index in the ports.
module tile_ring import array_pkg::*; (
  input  logic       clk_i, rst_ni,
  input  logic [2:0] pass_on_i,
  output logic [2:0] has_tile_o,
  output logic [1:0] tile_o[3]
);
  for (genvar unit = 0; unit < 3; unit++) begin : gen_unit
    logic [1:0] waiting_q, tile_q;

    always_ff @(posedge clk_i) begin
      if (!rst_ni) begin
        waiting_q <= unit == 0 ? 2'd3 : 2'd0;
        tile_q    <= '0;
      end else begin
        waiting_q <= waiting_q + 2'(pass_on_i[(unit+2)%3]) - 2'(pass_on_i[unit]);
        if (pass_on_i[unit]) tile_q <= next_tile(tile_q);
      end
    end

    assign has_tile_o[unit] = waiting_q != '0;
    assign tile_o[unit]     = tile_q;
  end
endmodule
