// The card's PCI ids. AWS's build finds this file by its name, and splits each value at the underscore.

// The device and the vendor. Amazon lends its vendor id for the devices F000 to F0FF.
`define CL_SH_ID0 32'hF0D0_1D0F
// The subsystem and its vendor, which must not be 0.
`define CL_SH_ID1 32'h1D51_FEDC
