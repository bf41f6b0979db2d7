/** LAMMPS input for a Lennard-Jones melt of 4,000 atoms. */
export function meltInput(steps) {
  return `units lj
lattice fcc 0.8442
region box block 0 10 0 10 0 10
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 3.0 87287 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
neigh_modify every 20 delay 0 check no
fix 1 all nve
thermo 50
run ${steps}
`;
}
