# Builds the processor for an Alveo U250, behind XDMA and with one DDR4 channel. It needs the card's board files.
#
#   vivado -mode batch -source u250.tcl -tclargs FOLDER [MHZ]
#
# This script has not been run: the project has neither Vivado nor a card.

set here [file dirname [file normalize [info script]]]
set rtl [file join $here .. rtl]
lassign $argv folder megahertz
if {$folder eq ""} { error "name a folder for the project" }
if {$megahertz eq ""} { set megahertz 100 }

create_project processor $folder -part xcu250-figd2104-2L-e
set_property board_part [lindex [get_board_parts -latest_file_version *:au250:*] 0] [current_project]

set listing [open [file join $rtl files.f]]
foreach name [read $listing] { read_verilog -sv [file join $rtl $name] }
close $listing
read_verilog [file join $here processor_card.v]

create_bd_design card

proc ip {kind name {settings {}}} {
    set cell [create_bd_cell -type ip -vlnv xilinx.com:ip:$kind $name]
    dict for {key value} $settings { set_property CONFIG.$key $value $cell }
}

proc wire {args} { connect_bd_net {*}[lmap pin $args { get_bd_pins $pin }] }

proc bus {from to} { connect_bd_intf_net [get_bd_intf_pins $from] [get_bd_intf_pins $to] }

# The board file knows a port's pins by its name.
proc board_bus {pin name} {
    make_bd_intf_pins_external -name $name [get_bd_intf_pins $pin]
    return [get_bd_intf_ports $name]
}

ip util_ds_buf reference {USE_BOARD_FLOW true DIFF_CLK_IN_BOARD_INTERFACE pcie_refclk}
ip xdma pcie {
    PCIE_BOARD_INTERFACE pci_express_x16 SYS_RST_N_BOARD_INTERFACE pcie_perstn
    pl_link_cap_max_link_speed 8.0_GT/s xdma_axi_intf_mm AXI_Memory_Mapped axilite_master_en true xdma_num_usr_irq 1
}
ip ddr4 dram {C0_DDR4_BOARD_INTERFACE ddr4_sdram_c0 C0_CLOCK_BOARD_INTERFACE default_300mhz_clk0}
ip clk_wiz clock [list CLKOUT1_REQUESTED_OUT_FREQ $megahertz PRIM_SOURCE No_buffer USE_RESET false]
ip proc_sys_reset processor_reset
ip proc_sys_reset dram_reset
ip util_vector_logic inverter {C_OPERATION not C_SIZE 1}
ip smartconnect memory_bus {NUM_SI 2 NUM_MI 1 NUM_CLKS 3}
ip smartconnect register_bus {NUM_SI 1 NUM_MI 2 NUM_CLKS 3}
create_bd_cell -type module -reference processor_card processor

board_bus pcie/pcie_mgt pci_express_x16
board_bus dram/C0_DDR4 ddr4_sdram_c0
set_property CONFIG.FREQ_HZ 100000000 [board_bus reference/CLK_IN_D pcie_refclk]
set_property CONFIG.FREQ_HZ 300000000 [board_bus dram/C0_SYS_CLK default_300mhz_clk0]
make_bd_pins_external -name pcie_perstn [get_bd_pins pcie/sys_rst_n]

wire reference/IBUF_OUT pcie/sys_clk_gt
wire reference/IBUF_DS_ODIV2 pcie/sys_clk
wire pcie/axi_aclk memory_bus/aclk register_bus/aclk clock/clk_in1 processor/irq_clock
wire clock/clk_out1 memory_bus/aclk1 register_bus/aclk1 processor/aclk processor_reset/slowest_sync_clk
wire dram/c0_ddr4_ui_clk memory_bus/aclk2 register_bus/aclk2 dram_reset/slowest_sync_clk

wire pcie/axi_aresetn memory_bus/aresetn register_bus/aresetn processor_reset/ext_reset_in inverter/Op1
wire inverter/Res dram/sys_rst
wire clock/locked processor_reset/dcm_locked
wire processor_reset/peripheral_aresetn processor/aresetn
wire dram/c0_ddr4_ui_clk_sync_rst dram_reset/ext_reset_in
wire dram_reset/peripheral_aresetn dram/c0_ddr4_aresetn

wire processor/irq_req pcie/usr_irq_req
wire pcie/usr_irq_ack processor/irq_ack

bus pcie/M_AXI memory_bus/S00_AXI
bus processor/m_axi memory_bus/S01_AXI
bus memory_bus/M00_AXI dram/C0_DDR4_S_AXI
bus pcie/M_AXI_LITE register_bus/S00_AXI
bus register_bus/M00_AXI processor/s_axi
bus register_bus/M01_AXI dram/C0_DDR4_S_AXI_CTRL

# The driver expects the memory and the registers each at address 0.
foreach {master slave offset range} {
    pcie/M_AXI      dram/C0_DDR4_MEMORY_MAP/C0_DDR4_ADDRESS_BLOCK 0x0        16G
    processor/m_axi dram/C0_DDR4_MEMORY_MAP/C0_DDR4_ADDRESS_BLOCK 0x0        16G
    pcie/M_AXI_LITE processor/s_axi/reg0                          0x0        4K
    pcie/M_AXI_LITE dram/C0_DDR4_MEMORY_MAP_CTRL/C0_REG           0x80000000 1M
} {
    assign_bd_address -target_address_space [get_bd_addr_spaces $master] -offset $offset -range $range \
        [get_bd_addr_segs $slave]
}

validate_bd_design
save_bd_design
add_files [make_wrapper -top -files [get_files card.bd]]
set_property top card_wrapper [current_fileset]
add_files -fileset constrs_1 [file join $here u250.xdc]
set_property used_in_synthesis false [get_files u250.xdc]

launch_runs impl_1 -to_step write_bitstream -jobs 8
wait_on_run impl_1
set run [get_runs impl_1]
if {[get_property PROGRESS $run] ne "100%"} { error "the build failed; see [get_property DIRECTORY $run]" }
foreach slack {WNS WHS} {
    if {[get_property STATS.$slack $run] < 0} { error "timing is not met at $megahertz MHz, so do not use this bitstream" }
}
puts "The bitstream is [file join [get_property DIRECTORY $run] card_wrapper.bit]"
