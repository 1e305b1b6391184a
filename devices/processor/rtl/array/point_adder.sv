// The array as a point adder, by the complete formulas of Renes, Costello and Batina for y^2 = x^3 + b. They also
// double, and take infinity as (0 : 1 : 0). It never stalls, and sums leave in the order that they came. If the modulus
// is split, the two lanes go through it in step.
//
//   G1: a pair of points every cycle; 46 cycles.
//   G2: real parts, then imaginary parts, starting a multiple of four cycles after any pair under way; 77 cycles.
//
// All that lies between the multipliers is linear over Fp. So a G2 addition is three G1 additions in a row, of the
// real parts, the imaginary parts and their sums, with Karatsuba's last step after each layer of products.
module point_adder import fp_pkg::*, lanes_pkg::*, isa_pkg::*, array_pkg::*; (
  input  logic           clk_i, rst_ni,
  input  logic           in_g2_i,
  input  modulus_t       modulus_i,
  input  logic [2:0]     nonresidue_i,
  input  logic [3:0]     small_b3_i,
  input  lanes_t         twist_i[3],

  input  logic           valid_i,
  input  lanes_point_t   left_i, right_i,
  output logic           valid_o,
  output lanes_point_t   sum_o,

  output logic [Pes-1:0] pe_valid_o,
  output lanes_per_pe_t  pe_a_o, pe_b_o,
  input  logic [Pes-1:0] pe_valid_i,
  input  lanes_per_pe_t  pe_product_i
);
  // The PEs, two stages, a join and two more parts pass before 3b's products, which must land in the free cycle.
  if ((PeLatency + 2 + 5 + 2) % 4 != 3) begin : gen_check
    $error("the twist's products would collide with the first layer's");
  end

  localparam int X = 0, Z = 2;

  // Operands, and in G2 a third cycle with the sums of their parts.
  logic [1:0] taken_q;
  logic third, operands_valid_q, first_valid_q;
  lanes_t first_a[6], first_b[6];

  assign third = in_g2_i && &taken_q;

  for (genvar side = 0; side < 2; side++) begin : gen_side
    lanes_point_t point;
    assign point = side == 0 ? left_i : right_i;

    for (genvar i = X; i <= Z; i++) begin : gen_coordinate
      lanes_t value_q, real_q, alone_q, paired_q;
      always_ff @(posedge clk_i) begin
        if (third) value_q <= lanes_add(value_q, real_q, modulus_i);
        else if (valid_i) value_q <= point[i*512+:512];
        if (in_g2_i && valid_i) real_q <= value_q;
        if (operands_valid_q) begin
          alone_q  <= value_q;
          paired_q <= lanes_add(value_q, gen_coordinate[(i+1)%3].value_q, modulus_i);
        end
      end
      if (side == 0) begin : gen_operand
        assign first_a[i]   = alone_q;
        assign first_a[3+i] = paired_q;
      end else begin : gen_operand
        assign first_b[i]   = alone_q;
        assign first_b[3+i] = paired_q;
      end
    end
  end

  // The first layer's products become 3 * X1 X2, Y1 Y2, Z1 Z2, and X1 Y2 + X2 Y1 and its like for YZ and ZX.
  localparam int Xx3 = 0, Yy = 1, Zz = 2, Xy = 3, Yz = 4, Zx = 5;
  logic products_valid, mixed_valid_q, terms_valid_q;
  logic [1:0] borrow, returned, twisted_valid;
  logic [5:0] term_valid;
  lanes_t doubled_q, term[6], twisted[2];

  assign products_valid = &pe_valid_i[5:0] && returned == '0;

  always_ff @(posedge clk_i) if (products_valid) doubled_q <= lanes_add(pe_product_i[X], pe_product_i[X], modulus_i);

  for (genvar i = X; i <= Z; i++) begin : gen_term
    lanes_t alone_q, paired_q, neighbours_q, square_q, cross_q;

    always_ff @(posedge clk_i) begin
      if (products_valid) begin
        alone_q      <= pe_product_i[i];
        paired_q     <= pe_product_i[3+i];
        neighbours_q <= lanes_add(pe_product_i[i], pe_product_i[(i+1)%3], modulus_i);
      end
      if (mixed_valid_q) begin
        square_q <= i == X ? lanes_add(alone_q, doubled_q, modulus_i) : alone_q;
        cross_q  <= lanes_sub(paired_q, neighbours_q, modulus_i);
      end
    end

    karatsuba_join u_square (
      .clk_i, .rst_ni, .in_g2_i, .modulus_i, .nonresidue_i, .valid_i(terms_valid_q), .value_i(square_q),
      .valid_o(term_valid[i]), .value_o(term[i])
    );
    karatsuba_join u_cross (
      .clk_i, .rst_ni, .in_g2_i, .modulus_i, .nonresidue_i, .valid_i(terms_valid_q), .value_i(cross_q),
      .valid_o(term_valid[3+i]), .value_o(term[3+i])
    );
  end

  // 3b * Zz and 3b * Zx, while the other terms wait.
  for (genvar i = 0; i < 2; i++) begin : gen_twist
    lanes_t factor[3], products[3];

    twist_product u_twist (
      .clk_i, .rst_ni, .in_g2_i, .modulus_i, .nonresidue_i, .small_b3_i,
      .valid_i(&term_valid), .value_i(term[i == 0 ? Zz : Zx]), .valid_o(twisted_valid[i]), .product_o(twisted[i]),
      .borrow_o(borrow[i]), .factor_o(factor), .returned_o(returned[i]), .returned_i(products)
    );

    for (genvar j = 0; j < 3; j++) begin : gen_pe
      assign pe_valid_o[3*i+j] = first_valid_q || borrow[i];
      assign pe_a_o[3*i+j]     = borrow[i] ? factor[j] : first_a[3*i+j];
      assign pe_b_o[3*i+j]     = borrow[i] ? twist_i[j] : first_b[3*i+j];
      assign products[j]       = pe_product_i[3*i+j];
    end
  end

  logic second_valid_q, sums_valid_q;
  lanes_t xx3, yy, xy, yz, xx3_q, xy_q, yz_q, zx_q, plus_q, minus_q;

  escort #(.Width(4 * 512)) u_waiting (
    .clk_i, .rst_ni, .enter_i(&term_valid), .leave_i(&twisted_valid),
    .data_i({term[Xx3], term[Yy], term[Xy], term[Yz]}), .data_o({xx3, yy, xy, yz})
  );

  always_ff @(posedge clk_i) begin
    if (&twisted_valid) begin
      xx3_q   <= xx3;
      xy_q    <= xy;
      yz_q    <= yz;
      zx_q    <= twisted[1];
      plus_q  <= lanes_add(yy, twisted[0], modulus_i);
      minus_q <= lanes_sub(yy, twisted[0], modulus_i);
    end
  end

  // The second layer: two products for each coordinate.
  assign pe_valid_o[11:6] = {6{second_valid_q}};
  assign pe_a_o[6]  = xy_q,    pe_b_o[6]  = minus_q, pe_a_o[7]  = yz_q,  pe_b_o[7]  = zx_q;
  assign pe_a_o[8]  = minus_q, pe_b_o[8]  = plus_q,  pe_a_o[9]  = zx_q,  pe_b_o[9]  = xx3_q;
  assign pe_a_o[10] = plus_q,  pe_b_o[10] = yz_q,    pe_a_o[11] = xx3_q, pe_b_o[11] = xy_q;

  logic [2:0] sum_valid;
  logic [1:0] given_q;

  for (genvar i = X; i <= Z; i++) begin : gen_sum
    lanes_t sum_q;

    always_ff @(posedge clk_i) begin
      if (&pe_valid_i[11:6]) begin
        if (i == X) sum_q <= lanes_sub(pe_product_i[6+2*i], pe_product_i[7+2*i], modulus_i);
        else sum_q <= lanes_add(pe_product_i[6+2*i], pe_product_i[7+2*i], modulus_i);
      end
    end

    karatsuba_join u_join (
      .clk_i, .rst_ni, .in_g2_i, .modulus_i, .nonresidue_i, .valid_i(sums_valid_q), .value_i(sum_q),
      .valid_o(sum_valid[i]), .value_o(sum_o[i*512+:512])
    );
  end

  assign valid_o = &sum_valid && !(in_g2_i && &given_q);

  always_ff @(posedge clk_i) begin
    taken_q          <= {taken_q[0], rst_ni && valid_i};
    operands_valid_q <= rst_ni && (valid_i || third);
    first_valid_q    <= rst_ni && operands_valid_q;
    mixed_valid_q    <= rst_ni && products_valid;
    terms_valid_q    <= rst_ni && mixed_valid_q;
    second_valid_q   <= rst_ni && &twisted_valid;
    sums_valid_q     <= rst_ni && &pe_valid_i[11:6];
    given_q          <= {given_q[0], &sum_valid};
    if (rst_ni) assert (!first_valid_q || borrow == '0);
  end
endmodule
