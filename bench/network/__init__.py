"""ResNet-18 at batch 1, on kjit and on its peers. The network itself is that of examples/resnet18."""
