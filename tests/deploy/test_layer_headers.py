"""What CMake says on a machine whose Vulkan or OpenCL headers will not do."""

import pytest

from support.deployment import SOURCE, need, run


@pytest.mark.agent
@pytest.mark.parametrize("header, package", [("vulkan/vk_layer.h", "libvulkan-dev"),
                                             ("CL/cl_layer.h", "opencl-c-headers")])
def test_it_names_the_package_and_looks_again_once_that_is_there(tmp_path, header, package):
    need("cmake", "ninja")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(headers CXX)\n"
        f"include([[{SOURCE}/cmake/layers.cmake]])\n")
    unusable = tmp_path / "include" / header
    unusable.parent.mkdir(parents=True)
    unusable.write_text("#error too old\n")
    configure = ["cmake", "-S", tmp_path, "-B", tmp_path / "build", "-GNinja",
                 f"-DCMAKE_CXX_FLAGS=-I{tmp_path}/include"]
    assert package in run(*configure, status=1).stderr
    unusable.unlink()
    run(*configure)
