// The array as a point adder, by the complete formulas of Renes, Costello and Batina for y^2 = x^3 + b. They also
// double, and take infinity as (0 : 1 : 0). It never stalls, and sums leave in the order that they came. With split_i,
// the two lanes go through it in step.
//
//   G1: a pair of points every cycle; 71 cycles.
//   G2: real parts, then imaginary parts, starting a multiple of four cycles after any pair under way; 115 cycles.
//
// All that lies between the multipliers is linear over Fp. So a G2 addition is three G1 additions in a row, of the
// real parts, the imaginary parts and their sums, with Karatsuba's last step after each layer of products.
module point_adder import fp_pkg::*, lanes_pkg::*, isa_pkg::*, array_pkg::*; (
  input  logic           clk_i, rst_ni,
  input  logic           in_g2_i, split_i,
  input  lanes_t         modulus_i,
  input  logic           is_five_i,  // whether -u^2 is 5 rather than 1
  input  logic [3:2]     small_b3_i,
  input  lanes_t [2:0]   twist_i,

  input  logic           valid_i,
  input  lanes_point_t   left_i, right_i,
  output logic           valid_o,
  output lanes_point_t   sum_o,

  output logic [Pes-1:0] pe_valid_o,
  output lanes_per_pe_t  pe_a_o, pe_b_o,
  input  logic [Pes-1:0] pe_valid_i,
  input  lanes_per_pe_t  pe_product_i
);
  // The PEs, two adders, a join and two more parts pass before 3b's products, which must land in the free cycle.
  if ((PeLatency + 2 * AddLatency + JoinLatency + 2) % 4 != 3) begin : gen_check
    $error("the twist's products would collide with the first layer's");
  end

  localparam int X = 0, Y = 1, Z = 2, Bits = $bits(lanes_t);

  // The first layer multiplies each coordinate, and each sum of two, by its like in the other point.
  logic [5:0] operand_valid;
  logic [2:0] pairing;
  logic [2:1] pairing_q;

  assign pairing = {pairing_q, &operand_valid};

  for (genvar side = 0; side < 2; side++) begin : gen_side
    for (genvar i = X; i <= Z; i++) begin : gen_coordinate
      lanes_t value, alone, paired;

      karatsuba_split u_parts (
        .clk_i, .rst_ni, .in_g2_i, .split_i, .modulus_i, .valid_i,
        .value_i(side == 0 ? left_i[i*Bits+:Bits] : right_i[i*Bits+:Bits]),
        .valid_o(operand_valid[3*side+i]), .value_o(value)
      );
      delay #(.Width(Bits), .Cycles(AddLatency)) u_alone (
        .clk_i, .enable_i(pairing[1:0]), .data_i(value), .data_o(alone)
      );
      mod_adder u_paired (
        .clk_i, .split_i, .enable_i(pairing[1:0]), .modulus_i, .a_i(value), .b_i(gen_coordinate[(i+1)%3].value),
        .result_o(paired)
      );
    end
  end

  // Its products become 3 * X1 X2, Y1 Y2, Z1 Z2, and X1 Y2 + X2 Y1 and its like for YZ and ZX.
  logic [4:0] mixing;
  logic [4:1] mixing_q;
  logic [1:0] borrow, returned, twisted_valid;
  logic [5:0] term_valid;

  assign mixing = {mixing_q, &pe_valid_i[5:0] && returned == '0};

  for (genvar i = X; i <= Z; i++) begin : gen_term
    lanes_t alone, paired, neighbours, square, crossed, square_term, cross_term;

    delay #(.Width(Bits), .Cycles(AddLatency)) u_alone (
      .clk_i, .enable_i(mixing[1:0]), .data_i(pe_product_i[i]), .data_o(alone)
    );
    delay #(.Width(Bits), .Cycles(AddLatency)) u_paired (
      .clk_i, .enable_i(mixing[1:0]), .data_i(pe_product_i[3+i]), .data_o(paired)
    );
    mod_adder u_neighbours (
      .clk_i, .split_i, .enable_i(mixing[1:0]), .modulus_i, .a_i(pe_product_i[i]), .b_i(pe_product_i[(i+1)%3]),
      .result_o(neighbours)
    );
    mod_adder #(.Subtracts(1'b1)) u_crossed (
      .clk_i, .split_i, .enable_i(mixing[3:2]), .modulus_i, .a_i(paired), .b_i(neighbours), .result_o(crossed)
    );

    if (i == X) begin : gen_square
      lanes_t doubled, doubled_q;

      mod_doubler u_double (
        .clk_i, .enable_i(mixing[0]), .split_i, .modulus_i, .a_i(pe_product_i[i]), .result_o(doubled)
      );
      always_ff @(posedge clk_i) if (mixing[1]) doubled_q <= doubled;
      mod_adder u_triple (
        .clk_i, .split_i, .enable_i(mixing[3:2]), .modulus_i, .a_i(alone), .b_i(doubled_q), .result_o(square)
      );
    end else begin : gen_square
      delay #(.Width(Bits), .Cycles(AddLatency)) u_wait (
        .clk_i, .enable_i(mixing[3:2]), .data_i(alone), .data_o(square)
      );
    end

    karatsuba_join u_square (
      .clk_i, .rst_ni, .in_g2_i, .split_i, .modulus_i, .is_five_i, .valid_i(mixing[4]), .value_i(square),
      .valid_o(term_valid[i]), .value_o(square_term)
    );
    karatsuba_join u_cross (
      .clk_i, .rst_ni, .in_g2_i, .split_i, .modulus_i, .is_five_i, .valid_i(mixing[4]), .value_i(crossed),
      .valid_o(term_valid[3+i]), .value_o(cross_term)
    );
  end

  // 3b times the terms of ZZ and ZX, while the other terms wait.
  for (genvar i = 0; i < 2; i++) begin : gen_twist
    lanes_t real_part, imaginary_part, term, twisted;

    assign term = i == 0 ? gen_term[Z].square_term : gen_term[Z].cross_term;

    twist_product u_twist (
      .clk_i, .rst_ni, .in_g2_i, .split_i, .modulus_i, .is_five_i, .small_b3_i,
      .valid_i(&term_valid), .value_i(term), .valid_o(twisted_valid[i]), .product_o(twisted),
      .borrow_o(borrow[i]), .real_o(real_part), .imaginary_o(imaginary_part), .returned_o(returned[i]),
      .first_i(pe_product_i[3*i]), .second_i(pe_product_i[3*i+1]), .third_i(pe_product_i[3*i+2])
    );

    for (genvar j = 0; j < 3; j++) begin : gen_pe
      lanes_t left, right, factor;

      assign left   = i == 0 ? gen_side[0].gen_coordinate[j].alone : gen_side[0].gen_coordinate[j].paired;
      assign right  = i == 0 ? gen_side[1].gen_coordinate[j].alone : gen_side[1].gen_coordinate[j].paired;
      assign factor = j == 0 ? real_part : j == 1 ? imaginary_part : term;

      assign pe_valid_o[3*i+j] = pairing[2] || borrow[i];
      assign pe_a_o[3*i+j]     = borrow[i] ? factor : left;
      assign pe_b_o[3*i+j]     = borrow[i] ? twist_i[j] : right;
    end
  end

  logic [2:0] shifting;
  logic [2:1] shifting_q;
  lanes_t xx3, yy, xy, yz, zx, plus, minus;

  assign shifting = {shifting_q, &twisted_valid};

  escort #(.Width(Bits)) u_yy (
    .clk_i, .rst_ni, .enter_i(&term_valid), .leave_i(shifting[0]), .data_i(gen_term[Y].square_term), .data_o(yy)
  );
  escort #(.Width(3 * Bits)) u_others (
    .clk_i, .rst_ni, .enter_i(&term_valid), .leave_i(shifting[2]),
    .data_i({gen_term[X].square_term, gen_term[X].cross_term, gen_term[Y].cross_term}), .data_o({xx3, xy, yz})
  );
  delay #(.Width(Bits), .Cycles(AddLatency)) u_zx (
    .clk_i, .enable_i(shifting[1:0]), .data_i(gen_twist[1].twisted), .data_o(zx)
  );
  mod_adder u_plus (
    .clk_i, .split_i, .enable_i(shifting[1:0]), .modulus_i, .a_i(yy), .b_i(gen_twist[0].twisted), .result_o(plus)
  );
  mod_adder #(.Subtracts(1'b1)) u_minus (
    .clk_i, .split_i, .enable_i(shifting[1:0]), .modulus_i, .a_i(yy), .b_i(gen_twist[0].twisted), .result_o(minus)
  );

  // The second layer: two products for each coordinate.
  assign pe_valid_o[11:6] = {6{shifting[2]}};
  assign pe_a_o[6]  = xy,    pe_b_o[6]  = minus, pe_a_o[7]  = yz,  pe_b_o[7]  = zx;
  assign pe_a_o[8]  = minus, pe_b_o[8]  = plus,  pe_a_o[9]  = zx,  pe_b_o[9]  = xx3;
  assign pe_a_o[10] = plus,  pe_b_o[10] = yz,    pe_a_o[11] = xx3, pe_b_o[11] = xy;

  logic [2:0] summing, sum_valid;
  logic [2:1] summing_q;
  logic [1:0] given_q;

  assign summing = {summing_q, &pe_valid_i[11:6]};

  for (genvar i = X; i <= Z; i++) begin : gen_sum
    lanes_t sum;

    mod_adder #(.Subtracts(i == X)) u_sum (
      .clk_i, .split_i, .enable_i(summing[1:0]), .modulus_i, .a_i(pe_product_i[6+2*i]), .b_i(pe_product_i[7+2*i]),
      .result_o(sum)
    );
    karatsuba_join u_join (
      .clk_i, .rst_ni, .in_g2_i, .split_i, .modulus_i, .is_five_i, .valid_i(summing[2]), .value_i(sum),
      .valid_o(sum_valid[i]), .value_o(sum_o[i*Bits+:Bits])
    );
  end

  // The sum of the parts is no part of the result.
  assign valid_o = &sum_valid && !(in_g2_i && &given_q);

  always_ff @(posedge clk_i) begin
    pairing_q  <= rst_ni ? pairing[1:0] : '0;
    mixing_q   <= rst_ni ? mixing[3:0] : '0;
    shifting_q <= rst_ni ? shifting[1:0] : '0;
    summing_q  <= rst_ni ? summing[1:0] : '0;
    given_q    <= {given_q[0], &sum_valid};
    if (rst_ni) assert (!pairing[2] || borrow == '0);
  end
endmodule
