name: napari-structured-edges
display_name: Structured Edges
categories: ["Segmentation", "Image Processing", "Annotation"]
contributions:
  commands:
    - id: napari-structured-edges.workbench
      title: Workbench
      python_name: structured_edges.gui.widgets.panels:Workbench
    - id: napari-structured-edges.train
      title: Train or load
      python_name: structured_edges.gui.widgets.panels:TrainWidget
    - id: napari-structured-edges.detect
      title: Detect
      python_name: structured_edges.gui.widgets.panels:DetectWidget
    - id: napari-structured-edges.thin
      title: Thin edges (NMS)
      python_name: structured_edges.gui.widgets.panels:ThinWidget
    - id: napari-structured-edges.objects
      title: Objects
      python_name: structured_edges.gui.widgets.panels:ObjectsWidget
    - id: napari-structured-edges.files
      title: Process files
      python_name: structured_edges.gui.widgets.panels:FilesWidget
    - id: napari-structured-edges.reader
      title: Open a project or forest
      python_name: structured_edges.gui.launch:reader
    - id: napari-structured-edges.cells
      title: Open the cells sample
      python_name: structured_edges.gui.samples:cells
    - id: napari-structured-edges.fibres
      title: Open the fibres sample
      python_name: structured_edges.gui.samples:fibres
    - id: napari-structured-edges.tissue
      title: Open the tissue sample
      python_name: structured_edges.gui.samples:tissue
    - id: napari-structured-edges.nuclei
      title: Open the nuclei sample
      python_name: structured_edges.gui.samples:nuclei
    - id: napari-structured-edges.grains
      title: Open the grains sample
      python_name: structured_edges.gui.samples:grains
    - id: napari-structured-edges.histology
      title: Open the histology sample
      python_name: structured_edges.gui.samples:histology
    - id: napari-structured-edges.photograph
      title: Open the photograph sample
      python_name: structured_edges.gui.samples:photograph
  widgets:
    - command: napari-structured-edges.workbench
      display_name: Workbench
    - command: napari-structured-edges.train
      display_name: Train or load
    - command: napari-structured-edges.detect
      display_name: Detect
    - command: napari-structured-edges.thin
      display_name: Thin edges (NMS)
    - command: napari-structured-edges.objects
      display_name: Objects
    - command: napari-structured-edges.files
      display_name: Process files
  readers:
    - command: napari-structured-edges.reader
      filename_patterns: ["*.project", "*.forest"]
  menus:
    napari/layers/annotate:
      - command: napari-structured-edges.train
    napari/layers/filter:
      - command: napari-structured-edges.detect
      - command: napari-structured-edges.thin
    napari/layers/segment:
      - command: napari-structured-edges.workbench
      - command: napari-structured-edges.objects
      - command: napari-structured-edges.files
  sample_data:
    - key: cells
      display_name: Cells in two channels (synthetic)
      command: napari-structured-edges.cells
    - key: tissue
      display_name: Tissue (synthetic)
      command: napari-structured-edges.tissue
    - key: nuclei
      display_name: Nuclei (synthetic)
      command: napari-structured-edges.nuclei
    - key: grains
      display_name: Metal grains (synthetic)
      command: napari-structured-edges.grains
    - key: fibres
      display_name: Fibres (synthetic)
      command: napari-structured-edges.fibres
    - key: histology
      display_name: Colon histology (scikit-image)
      command: napari-structured-edges.histology
    - key: photograph
      display_name: Photograph (scikit-image)
      command: napari-structured-edges.photograph
