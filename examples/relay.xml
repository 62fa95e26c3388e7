<?xml version="1.0" encoding="UTF-8"?>
<sbml xmlns="http://www.sbml.org/sbml/level3/version2/core" level="3" version="2">
  <model id="kinase_relay" name="A kinase relay with feedback">
    <notes>
      <p xmlns="http://www.w3.org/1999/xhtml">A made-up model for the examples. A ligand turns on a kinase, which turns on an effector, whose product turns the kinase off.</p>
    </notes>
    <listOfCompartments>
      <compartment id="cytosol" spatialDimensions="3" size="2" constant="true"/>
    </listOfCompartments>
    <listOfSpecies>
      <species id="Ligand" compartment="cytosol" initialConcentration="0.5" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="Kinase" compartment="cytosol" initialConcentration="1" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="KinaseP" compartment="cytosol" initialConcentration="0" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="Effector" compartment="cytosol" initialConcentration="2" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="EffectorP" compartment="cytosol" initialConcentration="0" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
      <species id="Brake" compartment="cytosol" initialConcentration="0" hasOnlySubstanceUnits="false" boundaryCondition="false" constant="false"/>
    </listOfSpecies>
    <listOfReactions>
      <reaction id="ligand_supply" reversible="false">
        <listOfProducts>
          <speciesReference species="Ligand" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> cytosol </ci>
              <cn> 0.02 </cn>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="ligand_loss" reversible="false">
        <listOfReactants>
          <speciesReference species="Ligand" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> cytosol </ci>
              <cn> 0.03 </cn>
              <ci> Ligand </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="kinase_on" reversible="false">
        <listOfReactants>
          <speciesReference species="Kinase" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="KinaseP" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <listOfModifiers>
          <modifierSpeciesReference species="Ligand"/>
        </listOfModifiers>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <divide/>
              <apply>
                <times/>
                <ci> cytosol </ci>
                <cn> 0.08 </cn>
                <ci> Ligand </ci>
                <ci> Kinase </ci>
              </apply>
              <apply>
                <plus/>
                <cn> 0.5 </cn>
                <ci> Kinase </ci>
              </apply>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="kinase_off" reversible="false">
        <listOfReactants>
          <speciesReference species="KinaseP" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="Kinase" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <listOfModifiers>
          <modifierSpeciesReference species="Brake"/>
        </listOfModifiers>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> cytosol </ci>
              <apply>
                <plus/>
                <cn> 0.02 </cn>
                <apply>
                  <times/>
                  <cn> 0.1 </cn>
                  <apply>
                    <power/>
                    <ci> Brake </ci>
                    <cn type="integer"> 2 </cn>
                  </apply>
                </apply>
              </apply>
              <ci> KinaseP </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="effector_on" reversible="false">
        <listOfReactants>
          <speciesReference species="Effector" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="EffectorP" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <listOfModifiers>
          <modifierSpeciesReference species="KinaseP"/>
        </listOfModifiers>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> cytosol </ci>
              <cn> 0.06 </cn>
              <ci> KinaseP </ci>
              <ci> Effector </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="effector_off" reversible="false">
        <listOfReactants>
          <speciesReference species="EffectorP" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <listOfProducts>
          <speciesReference species="Effector" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <divide/>
              <apply>
                <times/>
                <ci> cytosol </ci>
                <cn> 0.05 </cn>
                <ci> EffectorP </ci>
              </apply>
              <apply>
                <plus/>
                <cn> 0.8 </cn>
                <ci> EffectorP </ci>
              </apply>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="brake_supply" reversible="false">
        <listOfProducts>
          <speciesReference species="Brake" stoichiometry="1" constant="true"/>
        </listOfProducts>
        <listOfModifiers>
          <modifierSpeciesReference species="EffectorP"/>
        </listOfModifiers>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> cytosol </ci>
              <cn> 0.03 </cn>
              <ci> EffectorP </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
      <reaction id="brake_loss" reversible="false">
        <listOfReactants>
          <speciesReference species="Brake" stoichiometry="1" constant="true"/>
        </listOfReactants>
        <kineticLaw>
          <math xmlns="http://www.w3.org/1998/Math/MathML">
            <apply>
              <times/>
              <ci> cytosol </ci>
              <cn> 0.04 </cn>
              <ci> Brake </ci>
            </apply>
          </math>
        </kineticLaw>
      </reaction>
    </listOfReactions>
  </model>
</sbml>
