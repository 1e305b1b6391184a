// A 512-bit AXI4 port, as the wrapper for F2 passes it around. Every burst is incrementing.
package f2_pkg;
  typedef logic [15:0] axi_id_t;

  typedef struct packed {
    axi_id_t     id;
    logic [63:0] addr;
    logic [7:0]  len;
    logic [2:0]  size;
  } axi_address_t;

  typedef struct packed {
    logic [511:0] data;
    logic [63:0]  strb;
    logic         last;
  } axi_w_t;

  typedef struct packed {
    axi_id_t    id;
    logic [1:0] resp;
  } axi_b_t;

  typedef struct packed {
    axi_id_t      id;
    logic [511:0] data;
    logic [1:0]   resp;
    logic         last;
  } axi_r_t;

  // All that a manager drives.
  typedef struct packed {
    logic         awvalid, wvalid, bready, arvalid, rready;
    axi_address_t aw, ar;
    axi_w_t       w;
  } axi_request_t;

  // All that a memory drives.
  typedef struct packed {
    logic   awready, wready, bvalid, arready, rvalid;
    axi_b_t b;
    axi_r_t r;
  } axi_response_t;
endpackage
